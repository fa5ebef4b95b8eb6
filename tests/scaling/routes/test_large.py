import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from congruo._kernels.tile_stress import TileStress
from congruo._threads import NEVER, SERIAL
from congruo.scaling.data.reading import read_objects
from tests.kinds import KINDS
from tests.scaling.support import cloud, polished, seeds, sizes

pytestmark = pytest.mark.kernel


def tile_stress(X, n_axes, power, stored):
    tiles = read_objects(X, "euclidean", SERIAL).tiles(np.arange(len(X)), 1.0, SERIAL)
    objective = TileStress(tiles, n_axes, power, np.arange(tiles.n_blocks + 1), NEVER, None)
    if stored:
        objective.tabulate()
    return objective


@given(seeds, sizes, st.integers(1, 5), st.integers(0, 2), st.booleans())
def test_tiles_give_the_stress_its_gradient_and_the_weights(seed, n, n_axes, power, stored):
    X, points = cloud(n, 7, seed), cloud(n, n_axes, seed + 1)
    deltas, distances = pdist(X), pdist(points)
    objective, weights = tile_stress(X, n_axes, power, stored), deltas**-power
    value, gradient = objective(points.T.copy())
    forces = squareform(weights * (1 - deltas / distances))
    assert value == pytest.approx(weights @ (deltas - distances) ** 2, 1e-3, 1e-5)
    assert pytest.approx(2 * (forces.sum(axis=1)[:, None] * points - forces @ points), abs=1e-3 * n) == gradient.T
    assert objective.degrees(points.T.copy()) == pytest.approx(squareform(weights).sum(axis=1), 1e-3)


@given(seeds, sizes, st.booleans())
def test_tiles_give_products_and_shifts(seed, n, stored):
    X, vectors = cloud(n, 7, seed), cloud(4, n, seed + 1)
    objective, matrix = tile_stress(X, 2, 0, stored), squareform(pdist(X))
    assert objective.times_squares(vectors) == pytest.approx(vectors @ matrix**2, abs=1e-3)
    shifts = np.arange(1, n // 2 + 1)[::2].copy()
    table = np.zeros((len(shifts), n), np.float32)
    objective.fill_shifts(shifts, table)
    assert table == pytest.approx(matrix[np.arange(n), (np.arange(n) + shifts[:, None]) % n], 1e-4)


@pytest.mark.parametrize(("weighting", "n_axes"), [("uniform", 2), ("sammon", 3), ("elastic", 2), ("uniform", 5)])
def test_another_optimiser_cannot_improve_the_map(weighting, n_axes):
    X = cloud(1001, 9)
    found, deltas = cg.mds(X, n_axes, weighting=weighting), pdist(X)
    weights = deltas ** -{"uniform": 0, "sammon": 1, "elastic": 2}[weighting]
    expected = weights @ (deltas - pdist(found.embedding)) ** 2 / (weights @ deltas**2)
    assert found.converged
    assert [found.stress.normalized, found.history[-1]] == pytest.approx([expected] * 2, 1e-9)
    assert expected < 1.001 * polished(deltas, found.embedding, weights, max_iter=15)


@pytest.mark.parametrize("init", ["classical", "random"])
@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_planar_data_come_back_beyond_the_precision_of_the_tiles(init, unit):
    assert cg.mds(unit * cloud(1000, 2) @ cloud(2, 6, 1), init=init).stress.normalized < 1e-12


def test_tight_distant_clusters_keep_their_shape():
    X = 1e-4 * cloud(1000) + 1e2 * (np.arange(1000) % 2)[:, None]
    assert cg.trustworthiness(X, cg.mds(X)) > 0.8


@pytest.mark.parametrize("form", [np.asarray, csr_array, np.float32, pdist])
def test_identical_rows_land_together(form):
    X = np.tile(cloud(600, 9), (2, 1))
    points = cg.sammon(form(X), metric="precomputed" if form is pdist else None).embedding
    assert np.array_equal(points[:600], points[600:])


def test_a_good_start_is_never_made_worse():
    X = KINDS["student"](1000).data
    start = cg.mds(X, n_init=6, tol=1e-8)
    assert cg.mds(X, init=start, rng=5).stress.normalized <= start.stress.normalized * (1 + 1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_the_free_memory_changes_no_bit(metric, monkeypatch):
    X = cloud(1100, 20)
    expected = cg.mds(X, metric=metric).embedding
    monkeypatch.setattr("congruo.scaling.solve.tiles.fits_in_memory", lambda size: False)
    assert np.array_equal(cg.mds(X, metric=metric).embedding, expected)
