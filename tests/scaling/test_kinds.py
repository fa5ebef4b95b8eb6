"""Every method on every kind of data that it accepts, at a small size. studies/scaling.py takes larger ones."""

import pytest

from tests.kinds import COMPLETE, KINDS
from tests.scaling import sweep


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_is_never_above_plain_majorisation(kind):
    assert not sweep.out_of_bounds(sweep.against_majorisation(KINDS[kind](200)))


@pytest.mark.parametrize("kind", COMPLETE)
def test_the_default_is_never_above_scikit_learn(kind):
    assert not sweep.out_of_bounds(sweep.against_scikit_learn(KINDS[kind](150, 1)))


@pytest.mark.parametrize("kind", COMPLETE)
def test_landmarks_end_near_the_exact_stress_and_report_their_own(kind):
    assert not sweep.out_of_bounds(sweep.through_landmarks(KINDS[kind](2000)))


@pytest.mark.parametrize("kind", COMPLETE)
def test_worthless_maps_score_at_chance(kind):
    assert not sweep.out_of_bounds(sweep.worthless_maps(KINDS[kind](400)))


@pytest.mark.parametrize("kind", COMPLETE)
def test_no_method_invents_or_erases_groups(kind):
    sample = KINDS[kind](300)
    assert not sweep.out_of_bounds(sweep.groups_on(sample, sweep.maps_of(sample, 150)))
