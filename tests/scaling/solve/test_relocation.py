import numpy as np
import pytest
from scipy.spatial.distance import pdist

import congruo as cg
from congruo._threads import SERIAL
from congruo.scaling.data.reading import read_objects
from congruo.scaling.problem import Problem
from congruo.scaling.solve.relocation import relocate_worst


@pytest.mark.parametrize("power", [0, 1])
@pytest.mark.parametrize("size", [1, 8])
def test_a_tight_group_on_the_wrong_side_is_moved_whole(power, size):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 2)) * [10, 1]
    truth[:size] = [0, 30] + 1e-3 * rng.normal(size=(size, 2))
    wrong = truth * np.where(np.arange(400)[:, None] < size, [1, -1], 1)
    problem = Problem(read_objects(truth, None, SERIAL).pairs(SERIAL), power=power)
    moved = relocate_worst(problem, np.ascontiguousarray(wrong.T), SERIAL).T
    assert np.abs(moved - truth).max() < 0.5
    assert pdist(moved[:size]) == pytest.approx(pdist(truth[:size]), abs=1e-9)


def test_a_map_that_is_exact_to_eight_digits_has_converged():
    rows = np.random.default_rng(0).normal(size=(200, 5)) * [1e9, 1e4, 1e4, 1e3, 1e3]
    placed = cg.mds(rows, max_iter=3, rng=0)
    assert placed.stress.normalized < 1e-14
    assert placed.converged
