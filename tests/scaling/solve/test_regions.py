import numpy as np
import pytest
from scipy.spatial.distance import cdist

from congruo._kernels.regions import average_by_region
from congruo._threads import NEVER, SERIAL
from congruo.scaling.data.reading import read_objects
from congruo.scaling.solve.regions import Regions

pytestmark = pytest.mark.kernel


def tiles_of(X):
    return read_objects(X, None, SERIAL).tiles(np.arange(len(X)), 1, SERIAL)


@pytest.mark.parametrize("power", [0, 1, 2])
@pytest.mark.parametrize("n_anchors", [40, 150])
def test_means_by_region_are_those_of_the_pairs_that_are_not_at_0(power, n_anchors):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(150, 4)), np.arange(n_anchors, dtype=np.int32) % 7
    masses, heights = rng.uniform(1, 3, n_anchors).astype("f4"), rng.uniform(0, 0.3, 7).astype("f4")
    deltas = cdist(X[32:], X[:n_anchors])
    weights = np.divide(masses, deltas**power, np.zeros_like(deltas), where=deltas > 0)
    totals = weights @ np.eye(7)[labels]
    means = (weights * deltas) @ np.eye(7)[labels] / totals
    found = average_by_region(tiles_of(X), 1, 5, labels, masses, heights, power)
    assert found[0] == pytest.approx(np.sqrt(means**2 - heights**2), 1e-3)
    assert found[1] == pytest.approx(totals, 1e-3)


def test_a_region_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        average_by_region(tiles_of(np.eye(3)), 0, 1, np.int32([0, 2]), np.ones(2, "f4"), np.ones(2, "f4"), 0)


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
def test_points_of_the_maps_own_space_are_placed_to_two_digits(n_axes):
    X = 5 + np.random.default_rng(1).normal(size=(900, n_axes))
    regions = Regions(np.ascontiguousarray(X[:640].T), np.ones(640), 0, NEVER)
    assert np.abs(regions.place(tiles_of(X), 20) - X[640:]).mean() < 0.01


def test_objects_on_the_wrong_side_are_found_and_no_others():
    truth = np.random.default_rng(2).normal(size=(1000, 2)) * [10, 1]
    wrong = [3, 500, 999]
    truth[wrong] = [[0, 20], [5, -15], [-8, 12]]
    points = np.ascontiguousarray(truth.T)
    points[1, wrong] *= -1
    misplaced = Regions(points, np.ones(1000), 0, NEVER).find_misplaced(tiles_of(truth), points, SERIAL)
    assert np.flatnonzero(misplaced).tolist() == wrong
