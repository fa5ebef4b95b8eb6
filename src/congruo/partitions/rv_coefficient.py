"""The RV coefficient of two numeric tables."""

import math
from typing import Any

import numpy as np

from congruo._frames import check_same_index, read_features
from congruo._threads import blocks
from congruo._types import Floats

BLOCK_ENTRIES = 2**23


def _read(data: Any, name: str, center: bool) -> Floats:
    one_variable = len(getattr(data, "shape", ())) == 1 or (isinstance(data, list) and data and np.isscalar(data[0]))
    values = read_features(np.asanyarray(data)[:, None] if one_variable else data, name)[0].astype(np.float64)
    np.ldexp(values, -math.frexp(max(values.max(), -values.min()))[1], out=values)
    if center:
        values -= values[0].copy()  # exact for a constant column
        values -= values.mean(axis=0)
    largest = max(values.max(), -values.min())
    if largest == 0:
        raise ValueError(f"the RV coefficient is undefined, because {name} is {'constant' if center else 'all zeros'}")
    return np.divide(values, largest, out=values)


def _squared_norm(x: Floats, y: Floats) -> float:
    """trace(x x' y y'), through whichever of x' y and the two Gram matrices is cheaper, a slab at a time."""
    n, p, q = len(x), x.shape[1], y.shape[1]
    if p * q <= n * (p if x is y else p + q):
        products = (x[:, slab].T @ y for slab in blocks(p, BLOCK_ENTRIES / q))
        return sum(float(np.vdot(product, product)) for product in products)
    total = 0.0
    for slab in blocks(n, BLOCK_ENTRIES / n):
        gram = x[slab] @ x.T
        total += float(np.vdot(gram, gram if x is y else y[slab] @ y.T))
    return total


def rv_coefficient(X: Any, Y: Any, *, center: bool = True) -> float:
    """Robert and Escoufier's RV of two tables on the same individuals: the cosine between X X' and Y Y'.

    With ``center=False`` on indicator tables it equals `rv`.

    >>> round(rv_coefficient([[1, 0], [2, 1], [4, 1]], [[0, 2], [-2, 4], [-2, 8]]), 12)
    1.0
    """
    x, y = _read(X, "X", center), _read(Y, "Y", center)
    if len(x) != len(y):
        raise ValueError(f"X and Y must describe the same individuals, but they have {len(x)} and {len(y)} rows")
    check_same_index({"X": X, "Y": Y})
    return min(max(_squared_norm(x, y) / math.sqrt(_squared_norm(x, x) * _squared_norm(y, y)), 0.0), 1.0)
