"""Every index, test and interval on every kind of partition, against checks that need no stored answer."""

import numpy as np
import pytest

import congruo as cg
from congruo.partitions.indices.registry import INDICES
from tests.kinds import PARTITIONS

CORRECTED_FOR_CHANCE = ("adjusted_rand", "adjusted_mutual_info", "kappa")


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("kind", PARTITIONS)
def test_an_index_sees_agreement_and_none_in_shuffled_labels(kind, name):
    (a, b), rng = PARTITIONS[kind](300), np.random.default_rng(1)
    index, definition = getattr(cg, name), INDICES[name]
    sign = -1 if definition.perfect == 0 else 1
    value, shuffled = index(a, b), rng.permutation(b)
    assert definition.lowest <= value <= definition.highest
    assert sign * index(a, a) > sign * value > sign * index(a, shuffled)
    order, names = rng.permutation(300), rng.permutation(301).astype(str)
    assert index(names[a[order]], names[b[order]]) == pytest.approx(value, abs=1e-12)

    null = cg.independence_test(a, shuffled, index=name, n_resamples=39, rng=0)
    assert abs(null.statistic - null.samples.mean()) <= 5 * null.samples.std()
    if name in CORRECTED_FOR_CHANCE:
        assert abs(null.samples.mean()) < null.samples.std()
    assert cg.independence_test(a, b, index=name, n_resamples=39, rng=0).pvalue == 1 / 40


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("kind", PARTITIONS)
def test_intervals_of_samples_hold_the_index_of_their_population(kind, name):
    (a, b), rng = PARTITIONS[kind](400), np.random.default_rng(1)
    truth = getattr(cg, name)(a, b, weights=np.full(400, 10**9))
    samples = rng.integers(400, size=(5, 400))
    intervals = [cg.confidence_interval(a[rows], b[rows], index=name, level=0.99) for rows in samples]
    assert sum(low <= truth <= high for low, high in intervals) >= 4
