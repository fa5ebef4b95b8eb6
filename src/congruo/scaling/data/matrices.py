"""Reading a matrix of dissimilarities or of weights: square, one triangle, condensed, sparse or labelled."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._frames import Names, are_positions, as_floats, is_frame, is_sparse, read_numbers
from congruo._kernels.pair_passes import asymmetry
from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array
from congruo.scaling.data.bands import count_pairs, over_bands, pairs_before
from congruo.scaling.data.pairs import Pairs, check_pair_limit, count_objects

DIAGONAL_ROUNDING = 1e-3  # of the largest entry: distances made from float32 products are off by about 3e-4
SYMMETRY = 1e-5  # relative; the kernel `asymmetry` allows the same
CORNER = 512  # rows enough to recognise a matrix by


def _split_ids(data: Any) -> tuple[Any, list[Any] | None]:
    """A frame without a first column that repeats the other columns' names, as one read from a file has; and that."""
    if not is_frame(data) or data.shape[1] != data.shape[0] + 1:
        return data, None
    table = data.iloc if library_of(data) == "pandas" else data
    ids = table[:, 0].to_list()
    return (table[:, 1:], ids) if set(map(str, ids)) == set(map(str, data.columns[1:])) else (data, None)


def read_labelled(data: Any, name: str) -> tuple[Array, Names]:
    """A dense matrix with its columns in the order of its rows. Rows without labels take those of the columns."""
    data, ids = _split_ids(data)
    values, names = read_numbers(data, name)
    if names.columns is None or values.ndim != 2 or len(values) != values.shape[1]:
        return values, names
    rows = names.rows if ids is None else ids
    positions = {str(column): position for position, column in enumerate(names.columns)}  # a file's header is text
    if rows is not None and len(positions) == len(values) and positions.keys() == set(map(str, rows)):
        order = [positions[str(row)] for row in rows]
        columns = tuple(names.columns[position] for position in order)
        return values if are_positions(order) else values[:, order], Names(names.library, rows, columns)
    if rows is None or are_positions(rows):
        unnamed = names.columns == tuple(f"column_{k}" for k in range(len(values)))  # polars's default
        rows = None if unnamed else names.columns
    return values, replace(names, rows=rows)


def _is_blank(values: Array) -> bool:
    return bool(np.isnan(values).all() or not values.any())


def _is_dissimilarity_matrix(values: Array) -> bool:
    corner = values[:CORNER, :CORNER].astype(np.float64)
    largest = float(np.abs(corner[np.isfinite(corner)]).max(initial=0))
    above = ~np.tri(len(corner), dtype=bool)
    upper, lower = corner[above], corner.T[above]
    symmetric = np.allclose(upper, lower, SYMMETRY, SYMMETRY * largest / 10, equal_nan=True)
    if (np.abs(values.diagonal(), dtype=np.float64) > DIAGONAL_ROUNDING * largest).any():
        # Correlations and other similarities have one value all along the diagonal.
        return bool(symmetric and np.allclose(corner.diagonal(), corner[0, 0]) and len(np.unique(upper)) > 2)
    if symmetric:
        return True
    one_triangle = len(values) > 2 and (_is_blank(upper) or _is_blank(lower))
    return one_triangle and not (corner < -DIAGONAL_ROUNDING * largest).any()


def looks_like_dissimilarities(data: Any) -> bool:
    """Whether dense data is a condensed, square or triangular matrix, perhaps after a column of ids."""
    shape = data.shape
    if len(shape) != 2 or shape[0] < 2 or shape[1] - shape[0] not in (0, 1):
        return len(shape) == 1 and shape[0] > 0
    values = read_labelled(data, "data")[0]
    if values.ndim == 1:  # scikit-bio's, held condensed
        return True
    if values.shape[1] == len(values):
        return _is_dissimilarity_matrix(values)
    ids, rest = values[:, 0], values[:, 1:]
    return len(np.unique(ids)) == len(ids) > 2 and bool(rest[:CORNER].any()) and _is_dissimilarity_matrix(rest)


def allocate_pairs(n: int, dtype: Any, what: str) -> Array:
    """An empty condensed matrix, if there is room for one."""
    check_pair_limit(n, "take a part of the objects")
    require_memory(np.dtype(dtype).itemsize * count_pairs(n), f"{what} of {n:,} objects", "take a part of the objects")
    return np.empty(count_pairs(n), dtype)


def _upper_triangle(values: Array, team: Team) -> Array:
    """As a condensed copy, through which no kernel can read the diagonal or the other triangle."""
    n, source = len(values), Matrix(values)
    condensed = allocate_pairs(n, np.float64, "a copy of one triangle of the matrix")

    def fill(first: int, last: int) -> None:
        source.condense(first, last, condensed[pairs_before(n, first) : pairs_before(n, last)])

    list(over_bands(fill, n, team))
    return condensed


def _filled_triangle(values: Array, team: Team) -> Array | None:
    """The matrix or its transpose, whichever has nothing but NaN, or else nothing but 0, below the diagonal."""
    filled = None
    for side in (values, values.T):
        if _is_blank(side[1:, 0]):  # which spares most matrices the pass
            below = Pairs.of(Matrix(side.T), 0, team)
            if below.n_known == 0:
                return side
            if below.n_missing == 0 and below.lowest == below.highest == 0:
                filled = side
    return filled


def _refuse_asymmetry(name: str, names: Names, i: int, j: int, upper: float, lower: float) -> None:
    raise ValueError(
        f"{name} is not symmetric: [{names.row(i)}, {names.row(j)}] is {upper} but [{names.row(j)}, {names.row(i)}] is "
        f"{lower}; give each pair one value, in both triangles or in one alone"
        + ("; an unknown dissimilarity is NaN, not 0" if name == "data" and 0 in (upper, lower) else "")
    )


def _check_entries(pairs: Pairs, precision: float, name: str, names: Names) -> Pairs:
    if pairs.highest < math.inf and pairs.lowest >= -64 * precision * pairs.highest:
        return pairs
    worst = math.inf if pairs.highest == math.inf else pairs.lowest
    for i in range(pairs.n):
        later = pairs.source.rows(np.array([i]))[0, i + 1 :]
        if (later == worst).any():
            break
    j = i + 1 + int(np.argmax(later == worst))
    fix = "mark an unknown dissimilarity with NaN" if worst > 0 else "if they are similarities, convert them first"
    raise ValueError(
        f"{name}[{names.row(i)}, {names.row(j)}] is {math.ldexp(worst, pairs.exponent):g}, but entries "
        f"must be finite and not negative{f'; {fix}' if name == 'data' else ''}"
    )


def read_matrix(values: Array, name: str, names: Names, team: Team) -> Pairs:
    """A matrix of floats, read in place unless it is one triangle. Entries are NaN, or finite and not negative."""
    n, precision = count_objects(values, name), float(np.finfo(values.dtype).eps)

    def summarise(matrix: Array) -> Pairs:
        return _check_entries(Pairs.of(Matrix(matrix, n), 0, team), precision, name, names)

    if values.ndim == 1:
        return summarise(values)
    gap, i, j = max(over_bands(lambda first, last: asymmetry(values, first, last), n, team, 4))
    if gap == 0:  # then either triangle will do, so take the one that lies along the memory
        return summarise(values.T if abs(values.strides[0]) < abs(values.strides[1]) else values)
    if (filled := _filled_triangle(values, team)) is not None:
        return summarise(_upper_triangle(filled, team))
    pairs = summarise(values)
    if gap > max(math.ldexp(precision**0.5 * pairs.highest, pairs.exponent), 1e-320):
        _refuse_asymmetry(name, names, i, j, values[i, j], values[j, i])
    return pairs


def _check_diagonal(diagonal: Array, pairs: Pairs, names: Names) -> None:
    wrong = np.abs(diagonal, dtype=np.float64) > math.ldexp(DIAGONAL_ROUNDING * pairs.highest, pairs.exponent)
    if wrong.any():
        i = int(wrong.argmax())
        raise ValueError(
            f"data[{names.row(i)}, {names.row(i)}] is {diagonal[i]}, but the diagonal of dissimilarities is 0 or NaN; "
            "if they are similarities, convert them first, as with 1 - s for those that end at 1"
        )


def stored_entries(data: Any) -> tuple[Array, Array, Array]:
    """The rows, columns and values of a square sparse matrix, each position once."""
    if data.ndim != 2 or data.shape[0] != data.shape[1] or not data.shape[0]:
        raise ValueError(f"sparse data must be a square matrix under this metric, not of shape {data.shape}")
    check_pair_limit(data.shape[0], "take a part of the objects")
    return list_entries(data)


def list_entries(data: Any) -> tuple[Array, Array, Array]:
    matrix = data.tocsr(copy=True)
    matrix.sum_duplicates()
    if data.format == "bsr":  # its blocks are padded with zeros
        matrix.eliminate_zeros()
    entries = matrix.tocoo()
    return entries.row.astype(np.intp), entries.col.astype(np.intp), as_floats(read_numbers(entries.data, "data")[0])


def _read_known_pairs(data: Any, team: Team) -> Pairs:
    """The stored entries are known, from either side of the diagonal, and the other pairs are missing."""
    rows, columns, values = stored_entries(data)
    n, precision = data.shape[0], float(np.finfo(values.dtype).eps)
    condensed = allocate_pairs(n, values.dtype, "the known and missing pairs")
    condensed.fill(np.nan)
    low, high = np.minimum(rows, columns), np.maximum(rows, columns)
    places = low * (2 * n - low - 3) // 2 + high - 1
    below, above = (np.flatnonzero(side & ~np.isnan(values)) for side in (rows > columns, rows < columns))
    condensed[places[below]] = values[below]
    condensed[places[above]] = values[above]
    pairs = _check_entries(Pairs.of(Matrix(condensed, n), 0, team), precision, "data", Names())
    slack = math.ldexp(precision**0.5 * pairs.highest, pairs.exponent)
    overwritten = below[~np.isclose(values[below], condensed[places[below]], SYMMETRY, slack)]
    if len(overwritten):
        k = overwritten[0]
        _refuse_asymmetry("data", Names(), low[k], high[k], condensed[places[k]], values[k])
    _check_diagonal(data.diagonal(), pairs, Names())
    if pairs.n_missing and pairs.n_known > 1 and (values[rows != columns] == 1).all():
        raise ValueError(
            "every pair that data stores is 1, as in an adjacency matrix: for a graph, pass metric='shortest_path'; "
            "for nearest neighbours, store their distances, as kneighbors_graph does with mode='distance'"
        )
    return pairs


def read_dissimilarities(data: Any, team: Team) -> tuple[Pairs, Names]:
    if is_sparse(data):
        return _read_known_pairs(data, team), Names()
    values, names = read_labelled(data, "data")
    check_pair_limit(count_objects(values, "data"), "place features with landmarks=1000")
    values = as_floats(values)
    pairs = read_matrix(values, "data", names, team)
    if values.ndim == 2 and values.diagonal().any():
        _check_diagonal(values.diagonal(), pairs, names)
        if isinstance(pairs.source, Matrix) and pairs.source.values.ndim == 2:
            pairs = Pairs.of(Matrix(_upper_triangle(pairs.source.values, team), len(values)), 0, team)
    return pairs, names
