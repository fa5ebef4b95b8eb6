"""The dissimilarities themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from congruo._threads import Team
from congruo._types import Floats
from congruo.scaling.data.reading import read_objects


def dissimilarities(
    data: Any,
    metric: Any = None,
    *,
    metric_params: Mapping[str, Any] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Floats:
    """The dissimilarity of every pair of rows, condensed in the order of SciPy's `pdist`.

    The other functions take `data` and `metric` themselves, and most never hold all the pairs. This one is for
    looking at them, or for handing them to another library.

    Args:
        data: N rows of features: an array, a list of rows, a dataframe or a SciPy sparse matrix. Under "gower" and
            "hamming" it may hold text, booleans, categoricals and gaps. Under "shortest_path" it is an adjacency
            matrix, and under "precomputed" a matrix of dissimilarities.
        metric: A name that `pdist` knows, "gower", "hellinger", "chisquare", "shortest_path", "precomputed", or a
            function of two rows. The default is "euclidean".
        metric_params: "w", a weight for each column; "p" for "minkowski"; "V" for "seuclidean"; "VI" for
            "mahalanobis"; or the keywords of a function.
        workers: The number of threads; all the usable cores by default.
        progress: Whether to show a progress bar.

    Returns:
        N (N - 1) / 2 numbers, for the pairs (0, 1), (0, 2), ..., (1, 2), ... A pair that is unknown, or that no path
        joins, is NaN.

    Examples:
        >>> import congruo as cg
        >>> cg.dissimilarities([[0, 0], [3, 0], [0, 4]])
        array([3., 4., 5.])
        >>> cg.dissimilarities([[20, "red"], [30, "red"], [40, "blue"]], "gower")
        array([0.25, 1.  , 0.75])
    """
    with Team(workers, progress).counting_blocks() as team:
        objects = read_objects(data, metric, team, metric_params)
        values = objects.condensed(team)
    if objects.exponent:
        with np.errstate(over="ignore"):
            np.ldexp(values, objects.exponent, out=values)
        if np.isinf(values).any():
            raise ValueError("some dissimilarities are too large for float64; change the units of data")
    return values
