import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.scaling.support import cloud, with_gaps


def test_one_over_delta_reaches_sammons_stress(iris):
    found = cg.mds(iris.iloc[:, :4], weighting=lambda delta, d: 1 / delta)
    assert found.stress.normalized <= 1.005 * 0.0039314
    assert found.stress.raw == pytest.approx(cg.stress(iris.iloc[:, :4], found.embedding, weighting="sammon").raw)


@pytest.mark.parametrize("reach", [0.5, 2])
def test_a_weighting_of_the_map_distance_keeps_the_scale_and_ends_on_a_fixed_point(reach):
    X = cloud(100)
    found = cg.mds(X, weighting=lambda delta, d: np.exp(-d / reach))
    deltas, distances = pdist(X), pdist(found.embedding)
    assert 0.7 < distances.mean() / deltas.mean() < 1.5
    assert found.converged
    weights = np.exp(-distances / reach)
    forces = squareform(weights * (1 - deltas / distances))
    moves = (forces.sum(axis=1)[:, None] * found.embedding - forces @ found.embedding).T / squareform(weights).sum(
        axis=1
    )
    assert np.abs(moves).max() < 1e-3 * deltas.mean()


def test_the_function_never_sees_a_missing_pair():
    def weighting(delta, d):
        assert not np.isnan(delta).any()
        return 1 / (1 + d)

    found = cg.mds(with_gaps(pdist(cloud(50, 2)), 0.4), metric="precomputed", weighting=weighting)
    assert found.stress.normalized < 1e-10


@pytest.mark.parametrize(
    ("weighting", "message"),
    [
        (lambda delta, d: 1 - delta, "not negative"),
        (lambda delta, d: np.log(-d), "finite"),
        (lambda delta, d: delta / 0, "finite"),
        (lambda delta, d: delta[:3], "one real number per pair"),
        (lambda delta, d: None, "one real number per pair"),
    ],
)
def test_a_bad_weighting_is_named(weighting, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cg.mds(cloud(20), weighting=weighting)


def test_smacof_refuses_a_weighting_of_the_map_distance():
    with pytest.raises(ValueError, match="does not depend on d"):
        cg.mds(cloud(20), weighting=lambda delta, d: np.exp(-d), solver="smacof")


@pytest.mark.parametrize("option", ["weighting", "metric"])
@pytest.mark.parametrize("kind", [ValueError, KeyError])
def test_an_exception_in_a_users_function_comes_out_unchanged(option, kind):
    error = kind("mine")

    def fail(a, b):
        raise error

    with pytest.raises(kind) as raised:
        cg.mds(cloud(400), **{option: fail})
    assert raised.value is error
