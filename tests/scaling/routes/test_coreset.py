import numpy as np
import pytest

import congruo as cg
from congruo._threads import SERIAL
from congruo.scaling.data.reading import read_objects
from congruo.scaling.transform.landmarks import calibrate, choose_landmarks, measure_remoteness
from tests.kinds import KINDS


def with_spikes(n, seed):
    """Clusters with faulty readings in three columns, the k-th largest of which is 1,500 / k."""
    rng, rows = np.random.default_rng(seed), KINDS["clusters_16"](n, seed).data[:, :8]
    rows[np.arange(100), rng.choice([1, 3, 5], 100)] += rng.choice([-1500, 1500], 100) / np.arange(1, 101)
    return rows


def draw(rows, seed):
    objects, rng = read_objects(rows, None, SERIAL), np.random.default_rng(seed)
    drawn = choose_landmarks(measure_remoteness(objects, rng, SERIAL), 1000, rng)
    return drawn, calibrate(objects, drawn, rng, SERIAL)


@pytest.mark.parametrize("seed", range(3))
def test_the_farthest_objects_do_not_hide_those_that_are_merely_far(seed):
    numbers, masses = draw(with_spikes(10_000, seed), seed)[0]
    assert np.isin(np.arange(30), numbers[masses == 1]).all()


@pytest.mark.parametrize("seed", range(3))
def test_calibration_keeps_the_total_mass_on_heavy_tails(seed):
    masses = draw(with_spikes(10_000, seed), seed)[1].masses
    assert masses.min() > 0
    assert masses.sum() == pytest.approx(10_000, rel=0.02)


def test_a_far_object_among_the_pivots_does_not_make_the_others_look_remote():
    rows = np.random.default_rng(0).normal(size=(30, 3))
    rows[0] = 1e4
    assert measure_remoteness(read_objects(rows, None, SERIAL), np.random.default_rng(0), SERIAL)[1:].max() < 30


def test_tails_at_every_scale_leave_landmarks_for_the_rest():
    masses = choose_landmarks(np.geomspace(1, 1e200, 5000), 200, np.random.default_rng(0)).masses
    assert np.count_nonzero(masses > 1) >= 75


def test_a_sample_of_a_weighted_sample_has_unbiased_masses():
    rng = np.random.default_rng(0)
    masses, remoteness = rng.uniform(1, 20, 500), rng.lognormal(size=500)
    totals = np.zeros(500)
    for _ in range(400):
        sample = choose_landmarks(remoteness, 100, rng, masses)
        totals[sample.numbers] += sample.masses / 400
    for half in (masses < 10, remoteness < 1):
        assert totals[half].sum() == pytest.approx(masses[half].sum(), rel=0.03)


def test_landmarks_find_the_best_plane_of_a_flat_spectrum():
    rows = KINDS["noise_16"](6000, 7).data
    assert cg.stress(rows, cg.mds(rows, landmarks=1000, rng=0)).normalized < 1.005 * cg.mds(rows).stress.normalized
