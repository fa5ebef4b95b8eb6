"""Principal components, against scikit-learn's default solver and, on a flat spectrum, its exact ones."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

import congruo
from bench.race import Race
from tests.oracles.pca import plain_scores


def decaying(height, width, dtype=np.float64):
    rng, rank = np.random.default_rng(0), min(width, 50)
    X = (rng.standard_normal((height, rank)) / np.arange(1, rank + 1)) @ rng.standard_normal((rank, width))
    X += rng.random(X.shape)
    return (X.astype(dtype, copy=False),)


def pixels(height, width):
    return (np.clip(20 * decaying(height, width)[0] + 100, 0, 255).astype(np.uint8),)


def flat(height, width):
    return (np.random.default_rng(0).standard_normal((height, width)),)


def scattered(height, width, share):
    """Uniform entries at random places, whose flat spectrum is the hardest for iteration."""
    return (sparse.random_array((height, width), density=share, format="csr", rng=0),)


def cells(height, width, n_types):
    """Logged counts of genes in several types of cell, of which about 5% are stored."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 1.2, width) * rng.lognormal(0, 0.7, (n_types, width))
    rates *= 0.06 / rates.mean()
    parts = [sparse.csr_array(rng.poisson(rate, (height // n_types, width)).astype(float)) for rate in rates]
    return (sparse.vstack(parts).log1p(),)


def variance_shown(scores, X):
    return scores.var(axis=0, dtype=np.float64).sum()


def race(title, inputs, target, solvers=("auto",), plain=False, count=2):
    peers = {f"scikit-learn {name}": PCA(count, svd_solver=name, random_state=0).fit_transform for name in solvers}
    runners = {"congruo": lambda X: congruo.pca(X, count).scores, **peers}
    if plain:
        runners["pure Python"] = lambda X: np.array(plain_scores(X.tolist(), count))
    return Race(f"pca, {title}", inputs, runners, dict.fromkeys(peers, target), variance_shown)


RACES = [
    race("iris, 150 x 4", lambda: (load_iris().data,), 2, plain=True),
    race("20,000 x 20", partial(decaying, 20_000, 20), 1, plain=True),
    race("1,000,000 x 20", partial(decaying, 10**6, 20), 2),
    race("500 x 20,000", partial(decaying, 500, 20_000), 2),
    race("100,000 x 200", partial(decaying, 10**5, 200), 1),
    race("100,000 x 200, float32", partial(decaying, 10**5, 200, np.float32), 1),
    race("20,000 x 784, float32", partial(decaying, 20_000, 784, np.float32), 1),
    race("20 components of 100,000 x 200, float32", partial(decaying, 10**5, 200, np.float32), 1, count=20),
    race("50 components of 20,000 x 784, float32", partial(decaying, 20_000, 784, np.float32), 1, count=50),
    race("50 components of 20,000 x 784, uint8", partial(pixels, 20_000, 784), 1, count=50),
    race("30 components of 3,000 x 1,500", partial(decaying, 3000, 1500), 1, count=30),
    race("all components of 300 x 300", partial(decaying, 300, 300), 1, count=None),
    race("all components of 20,000 x 200", partial(decaying, 20_000, 200), 1, count=None),
    race("5,000 x 5,000", partial(decaying, 5000, 5000), 1),
    race("flat spectrum, 4,000 x 2,000", partial(flat, 4000, 2000), 1, ("arpack", "covariance_eigh")),
    race(
        "50 components of a sparse 20,000 x 4,000 at 5%",
        partial(scattered, 20_000, 4000, 0.05),
        2,
        ["arpack"],
        count=50,
    ),
    race("50 components of sparse counts, 20,000 x 4,000", partial(cells, 20_000, 4000, 80), 2, ["arpack"], count=50),
    race("50 components of sparse counts, 3,000 x 20,000", partial(cells, 3000, 20_000, 30), 1, ["arpack"], count=50),
]
