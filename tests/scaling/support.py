import numpy as np
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

import congruo as cg

METHODS = [cg.mds, cg.sammon, cg.nonmetric_mds, cg.curvilinear, cg.classical_mds]
seeds = st.integers(0, 2**32 - 1)
# Around the widths of vectors and panels.
sizes = st.integers(2, 20) | st.sampled_from([31, 32, 33, 34, 47, 48, 49, 63, 64, 65])


def cloud(n, width=5, seed=0):
    return np.random.default_rng(seed).standard_normal((n, width)) / np.sqrt(np.arange(1, width + 1))


def standardised(frame):
    values = frame.select_dtypes("number").to_numpy(float)
    return (values - values.mean(axis=0)) / values.std(axis=0)


def with_gaps(deltas, share, seed=0):
    """A chain of pairs stays known, so that the objects stay connected."""
    gaps = squareform(np.random.default_rng(seed).random(len(deltas)) < share)
    gaps[np.arange(len(gaps) - 1), np.arange(1, len(gaps))] = False
    return np.where(squareform(gaps, checks=False), np.nan, deltas)


def polished(deltas, points, weights=1.0, max_iter=15_000):
    """The normalized stress that SciPy's L-BFGS reaches from a map."""
    scale = (weights * deltas**2).sum()

    def objective(flat):
        moved = flat.reshape(points.shape)
        distances = pdist(moved)
        forces = squareform(weights * (1 - deltas / np.maximum(distances, 1e-300)) * (distances > 0))
        gradient = 2 * (forces.sum(axis=1)[:, None] * moved - forces @ moved)
        return (weights * (deltas - distances) ** 2).sum() / scale, gradient.ravel() / scale

    return minimize(
        objective, points.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 0, "maxiter": max_iter}
    ).fun
