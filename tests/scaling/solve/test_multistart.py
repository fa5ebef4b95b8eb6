import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits

import congruo as cg
from congruo._kernels.lbfgs import minimize
from congruo._kernels.stress import PairStress
from congruo._threads import NEVER, SERIAL
from congruo.scaling.data.reading import read_objects
from congruo.scaling.problem import Problem
from congruo.scaling.solve import multistart
from tests.kinds import KINDS, WITH_GAPS
from tests.oracles import placement as oracle
from tests.scaling.support import METHODS, cloud, polished, seeds, sizes, standardised, with_gaps

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize(
    ("name", "uniform", "sammon"),
    [("raw iris", 0.0010703, 0.0039314), ("iris", 0.0026106, 0.0063141), ("glass", 0.0291530, 0.0356725)],
)
@pytest.mark.parametrize("unit", [1, 1e-6, 1e6, 1e-150, 1e150])
def test_defaults_reach_the_lowest_known_stress(iris, glass, name, uniform, sammon, unit):
    X = {"raw iris": iris.iloc[:, :4].to_numpy(), "iris": standardised(iris), "glass": standardised(glass.iloc[:, :9])}
    assert cg.mds(X[name] * unit).stress.normalized <= 1.005 * uniform
    assert cg.sammon(X[name] * unit).stress.normalized <= 1.005 * sammon


def test_digits_get_less_stress_than_the_peers_give():
    X = load_digits().data
    assert cg.mds(X).stress.normalized <= 0.10695
    assert cg.sammon(X).stress.normalized <= 0.1167


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("n_init", ["auto", 1])
def test_data_without_dominant_directions_end_no_higher_than_by_majorisation(n_axes, n_init):
    X = np.random.default_rng(0).integers(2, size=(700, 150))
    majorised = cg.mds(X, n_axes, solver="smacof").stress.normalized
    assert cg.mds(X, n_axes, n_init=n_init).stress.normalized <= 1.0005 * majorised


@pytest.mark.parametrize("n", [30, 600])
def test_a_good_start_is_never_made_worse(n):
    X = cloud(n, 12)
    start = cg.mds(X, n_init=8, tol=0)
    assert cg.mds(X, init=start.embedding, n_init=1, rng=99).stress.normalized <= start.stress.normalized * (1 + 1e-12)


@given(seeds, sizes, st.integers(1, 5), st.booleans(), st.booleans(), st.sampled_from(["auto", "smacof"]))
def test_the_reported_stress_is_that_of_the_returned_map(seed, n, n_axes, sammon, weighted, solver):
    deltas = with_gaps(pdist(cloud(n, 7, seed)), 0.2 * weighted, seed)
    weights = np.random.default_rng(seed).random(len(deltas)) if weighted else None
    method = cg.sammon if sammon else cg.mds
    found = method(deltas, n_axes, metric="precomputed", pair_weights=weights, solver=solver, n_init=2, rng=seed)
    expected = oracle.stress(deltas, found.embedding, weights, sammon)[1]
    assert found.embedding.shape == (n, n_axes)
    assert [found.stress.normalized, found.history[-1]] == pytest.approx([expected] * 2, 1e-7, 1e-20)
    assert (np.diff(found.history) <= 0).all()
    assert len(found.history) == found.n_iter + 1


@pytest.mark.parametrize("n_axes", [1, 2, 3, 4, 10])
@pytest.mark.parametrize("weighting", ["uniform", "sammon"])
def test_another_optimiser_cannot_improve_the_map(n_axes, weighting):
    X = cloud(120, 20)
    found, deltas = cg.mds(X, n_axes, weighting=weighting), pdist(X)
    assert found.converged
    assert found.stress.normalized < 1.0001 * polished(deltas, found.embedding, deltas ** -float(weighting == "sammon"))


@pytest.mark.parametrize("sammon", [False, True])
def test_the_map_is_no_worse_than_plain_annealing_gives(sammon):
    deltas = pdist(cloud(60, 8))
    theirs = min(oracle.stress(deltas, oracle.anneal(deltas, 60, sammon, seed=k), None, sammon)[1] for k in range(3))
    assert (cg.sammon if sammon else cg.mds)(deltas, metric="precomputed").stress.normalized <= theirs


def test_reheating_lowers_what_the_fresh_starts_reach(monkeypatch):
    def reached():
        return np.array([cg.sammon(cloud(60, 50, seed)).stress.normalized for seed in range(40)])

    reheated = reached()
    monkeypatch.setattr(multistart, "REHEATED", 0)
    gains = 1 - reheated / reached()
    assert gains.mean() > 2e-4


@given(seeds, sizes, st.integers(1, 5))
def test_a_smacof_step_is_the_guttman_transform(seed, n, n_axes):
    deltas, start = pdist(cloud(n, 7, seed)), cloud(n, n_axes, seed + 1)
    found = cg.mds(deltas, n_axes, metric="precomputed", solver="smacof", init=start, max_iter=1)
    assert found.embedding == pytest.approx(np.array(oracle.guttman_transform(deltas, start)), abs=1e-10)
    assert found.n_iter == 1


def test_smacof_starts_from_the_classical_map():
    deltas = pdist(cloud(90), "cityblock")
    start = cg.stress(deltas, cg.classical_mds(deltas, metric="precomputed").embedding, metric="precomputed")
    found = cg.mds(deltas, metric="precomputed", solver="smacof", max_iter=3)
    assert found.history[0] == pytest.approx(start.normalized, 1e-9)
    assert (found.n_iter, found.converged) == (3, False)


@pytest.mark.parametrize("solver", ["auto", "smacof"])
def test_more_starts_keep_the_best(solver):
    X = cloud(40, 12)
    reached = [cg.mds(X, solver=solver, init="random", n_init=k).stress.normalized for k in (1, 4, 40)]
    assert reached == sorted(reached, reverse=True)
    assert reached[2] < reached[0]


def test_a_seed_fixes_the_map():
    first, again, other = (cg.mds(cloud(50), init="random", rng=seed).embedding for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("n", [5, 60, 256, 700])
@pytest.mark.parametrize("method", [cg.mds, cg.sammon])
@pytest.mark.parametrize("init", ["classical", "random"])
def test_planar_data_come_back_exactly(n, method, init):
    assert method(cloud(n, 2) @ cloud(2, 6, 1), init=init).stress.normalized < 1e-12


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("method", [cg.mds, cg.sammon, cg.nonmetric_mds])
def test_half_the_dissimilarities_fix_a_planar_map(n, method):
    deltas = pdist(cloud(n, 2))
    known = with_gaps(deltas, 0.5)
    assert method(known, metric="precomputed").stress.normalized < 1e-10
    spoiled = np.where(np.isnan(known), 1e3, deltas)
    assert method(spoiled, metric="precomputed", pair_weights=~np.isnan(known)).stress.normalized < 1e-10


def test_sammon_does_as_well_with_zeros_between_unlike_objects_as_with_gaps():
    def reached(deltas):
        return cg.sammon(deltas, metric="precomputed").stress.normalized

    gapped = [with_gaps(pdist(cloud(8, 3, seed)), 0.1, seed) for seed in range(20)]
    assert np.mean([reached(np.nan_to_num(deltas)) / reached(deltas) for deltas in gapped]) < 1.02


def test_objects_at_0_are_not_tied_where_their_gaps_differ():
    deltas = np.array([0, 3, np.nan, 2, np.nan, 1, np.nan, 1, 2, 2])
    found = cg.mds(deltas, metric="precomputed")
    weighted = cg.mds(np.nan_to_num(deltas, nan=1), metric="precomputed", pair_weights=~np.isnan(deltas))
    assert found.stress.normalized == pytest.approx(weighted.stress.normalized, 1e-4)


def test_short_distances_alone_fix_a_planar_map():
    deltas = pdist(np.random.default_rng(0).random((300, 2)))
    found = cg.mds(np.where(deltas < 0.25, deltas, np.nan), metric="precomputed")
    assert pdist(found.embedding) == pytest.approx(deltas, abs=1e-6)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("precomputed", [False, True])
def test_identical_objects_land_together(iris, method, precomputed):
    X = iris.iloc[:, :4].to_numpy()
    points = (method(squareform(pdist(X)), metric="precomputed") if precomputed else method(X)).embedding
    assert np.array_equal(points[101], points[142])


@pytest.mark.parametrize("method", METHODS)
def test_trivial_inputs_give_a_finite_map(method):
    assert method([[1.0, 2.0, 3.0]]).embedding.tolist() == [[0, 0]]
    assert method(np.zeros((5, 5)), metric="precomputed").embedding.tolist() == [[0, 0]] * 5
    assert pdist(method([3.0], metric="precomputed").embedding) == pytest.approx([3], 1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", WITH_GAPS)
def test_a_few_known_distances_fix_a_planar_map(kind, seed):
    assert cg.mds(KINDS[kind](600, seed).data, metric="precomputed").stress.stress1 < 1e-4


def best_of_scipys_descents(deltas, weights, count):
    """From random starts, and from the classical map computed by NumPy."""
    squares = squareform(deltas) ** 2
    values, vectors = np.linalg.eigh((squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean()) / 2)
    starts = [cloud(len(squares), 2, seed) * deltas.mean() for seed in range(count)]
    starts.append(vectors[:, -2:] * np.sqrt(np.abs(values[-2:])))
    return min(polished(deltas, start, weights, max_iter=300) for start in starts)


@pytest.mark.parametrize("seed", range(3))
def test_far_outliers_among_many_objects_find_their_sides(seed):
    X = np.random.default_rng(seed).standard_t(1.5, (250, 6))
    assert cg.mds(X).stress.normalized <= 1.005 * best_of_scipys_descents(pdist(X), 1.0, 3)


def hard_cases():
    X, rng = cloud(80), np.random.default_rng(1)
    return {
        "near duplicates": (pdist(np.r_[X, X[:15] + 1e-9 * cloud(15, 5, 1)]), None),
        "far outliers": (pdist(np.r_[X, 1e3 * cloud(4, 5, 1)]), None),
        "tight distant clusters": (pdist(1e-3 * X + 1e3 * (np.arange(80) % 2)[:, None]), None),
        "collinear": (pdist(X[:, :1]), None),
        "all equal": (np.ones(40 * 39 // 2), None),
        "wild weights": (pdist(X), 10 ** rng.uniform(-6, 6, 80 * 79 // 2)),
    }


@pytest.mark.parametrize("case", hard_cases())
@pytest.mark.parametrize("method", [cg.mds, cg.sammon])
def test_hard_geometry_reaches_what_scipy_reaches_from_several_starts(case, method):
    deltas, weights = hard_cases()[case]
    in_all = (1.0 if weights is None else weights) / (deltas if method is cg.sammon else 1.0)
    found = method(deltas, metric="precomputed", pair_weights=weights)
    assert found.stress.normalized <= 1.01 * best_of_scipys_descents(deltas, in_all, 5) + 1e-20


def test_a_line_search_that_fails_far_from_a_minimum_has_not_converged():
    problem = Problem(read_objects(cloud(30), None, SERIAL).pairs(SERIAL))
    objective = PairStress(problem.terms(), 2, 1.0, np.array([0, 30]), None, NEVER, None)
    history, converged = minimize(objective, cloud(2, 30), np.full((2, 30), 1e30), 8, 100, 1e-7, 0)
    assert (len(history), converged) == (1, False)


@pytest.mark.resources
def test_a_waiting_helper_stops_spinning():
    problem = Problem(read_objects(cloud(30), None, SERIAL).pairs(SERIAL))
    objective = PairStress(problem.terms(), 2, 1.0, np.array([0, 10, 30]), None, NEVER, None)
    threading.Timer(0.5, objective.dismiss).start()
    before = time.thread_time()
    objective.assist(0)
    assert time.thread_time() - before < 0.15


@pytest.mark.parametrize("n_axes", [6, 7, 10, 17, 40])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_many_axes_from_a_rough_start_end_no_higher_than_by_majorisation(n_axes, metric):
    X = load_digits().data[:300]
    plain = cg.mds(X, n_axes, metric=metric, solver="smacof", max_iter=100).stress.normalized
    assert cg.mds(X, n_axes, metric=metric).stress.normalized <= 1.0005 * plain
