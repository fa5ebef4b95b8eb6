"""A sparse table seen centred and weighted, in memory that follows its stored entries."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from congruo._kernels.centring import new_tile
from congruo._kernels.sparse_rows import BLOCK, SparseRows
from congruo._linalg.eigen import matrix_of
from congruo._memory import require_memory
from congruo._threads import Team, blocks
from congruo._types import Floats

BLOCK_ENTRIES = 2**19  # read by one block of a pass
SLAB = 2**21  # values that are written out at a time
LONGEST_SIDE = 2**31 - 1


def read_sparse_rows(matrix: Any, name: str) -> Any:
    """Any SciPy format as a CSR array without duplicates, which may share the matrix's memory."""
    from scipy.sparse import csr_array

    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{name} must be a table with at least one row and one column, not of shape {matrix.shape}")
    if max(matrix.shape) > LONGEST_SIDE:
        raise ValueError(f"{name} has shape {matrix.shape}, past the limit of {LONGEST_SIDE:,} on each side")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    if hasattr(matrix, "check_format"):  # SciPy builds these formats without a look at their indices
        matrix = type(matrix)(matrix)
        matrix.check_format()
    require_memory(8 * matrix.shape[0], f"reading the {matrix.shape[0]:,} rows of {name}", "use fewer rows")
    rows = csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def check_entries(rows: Any, name: str) -> None:
    if not (finite := np.isfinite(rows.data)).all():
        first = int(finite.argmin())
        row = int(np.searchsorted(rows.indptr, first, "right")) - 1
        raise ValueError(
            f"{name} has NaN or infinite values, the first in row {row} and column {rows.indices[first]}; drop or fill "
            "them"
        )


def _for_kernel(rows: Any) -> SparseRows:
    layouts = (rows.indptr, np.int64), (rows.indices, np.int32), (rows.data, np.float64)
    starts, columns, values = (np.require(array, dtype, ["C", "A"]) for array, dtype in layouts)
    return SparseRows(starts, columns, values, rows.shape[1])


def _aligned_block(height: int) -> Floats:
    """Zeros in rows of BLOCK, each on its own cache line."""
    return new_tile(height, BLOCK).ravel()[: height * BLOCK].reshape(height, BLOCK)


class SparseLessRankOne:
    """The matrix S - left right', for S in CSR."""

    def __init__(self, entries: Any, left: Floats, right: Floats, team: Team) -> None:
        self.entries, self.left, self.right, self.team = entries, left, right, team
        self._kernel = _for_kernel(entries)
        # Each block of `gram_times` sums its own images, so it needs enough entries for each column.
        height, width = entries.shape
        cuts = [part.start for part in blocks(entries.nnz, max(BLOCK_ENTRIES, 4 * BLOCK * width))[1:]]
        self._blocks = list(pairwise([0, *np.searchsorted(entries.indptr, cuts).tolist(), height]))

    def _padded(self, vectors: Floats) -> Floats:
        padded = _aligned_block(len(vectors) + 1)
        padded[:-1, : vectors.shape[1]] = vectors
        padded[-1] = np.einsum("i,ij->j", self.right, padded[:-1])
        return padded

    def times(self, vectors: Floats) -> Floats:
        """A V."""
        height, count = self.entries.shape[0], vectors.shape[1]
        result, scores = np.empty((height, count)), _aligned_block(height)

        def fill(padded: Floats, out: Floats, rows: tuple[int, int]) -> None:
            self._kernel.multiply(*rows, self.left, padded, scores, False)
            out[slice(*rows)] = scores[slice(*rows), : out.shape[1]]

        for first in range(0, count, BLOCK):
            some = slice(first, first + BLOCK)
            self.team.map(partial(fill, self._padded(vectors[:, some]), result[:, some]), self._blocks)
        return result

    def gram_times(self, vectors: Floats) -> Floats:
        """A'A V, in one reading of the entries for each BLOCK of vectors."""
        width, count = vectors.shape
        result = np.empty((width, count))

        def images_of(padded: Floats, rows: tuple[int, int]) -> Floats:
            images = _aligned_block(width + 1)
            self._kernel.multiply(*rows, self.left, padded, images, True)
            return images

        for first in range(0, count, BLOCK):
            some = slice(first, first + BLOCK)
            parts = self.team.stream(partial(images_of, self._padded(vectors[:, some])), self._blocks)
            images = np.asarray(sum(parts))[:, : count - first]
            result[:, some] = images[:-1] - np.outer(self.right, images[-1])
        return result


class SparseCentred:
    """`Centred` for a CSR array. Most columns stay sparse, and their centring is subtracted from each product."""

    def __init__(self, values: Any, recipe: Floats, team: Team) -> None:
        self.values, self.recipe, self.team = values, recipe, team

    def weighted(self, weights: Floats) -> SparseCentred:
        recipe = self.recipe.copy()
        recipe[1:] *= weights
        return SparseCentred(self.values, recipe, self.team)

    def moments(self, crossed: bool) -> Floats:
        sums = _for_kernel(self.values).moments(self.recipe)
        shift, factor, offset = self.recipe
        n_zeros = self.values.shape[0] - sums[0]
        zero = np.where(n_zeros > 0, -shift * factor - offset, 0)
        return (sums[1:] + n_zeros * np.array([zero, np.abs(zero), zero**2])) / self.values.shape[0]

    @cached_property
    def _by_row(self) -> SparseLessRankOne:
        """A column that is mostly stored is filled in and centred, which at most doubles its entries.

        Any other has a mean below its deviation, so to subtract the mean afterwards loses no digit.
        """
        from scipy.sparse import csr_array

        (height, width), (shift, factor, offset) = self.values.shape, self.recipe
        entries, filled = self.values, 2 * np.bincount(self.values.indices, minlength=width) > height
        with np.errstate(over="ignore", invalid="ignore"):  # in new rows, which are checked through their scores
            if filled.any():
                entries = entries - csr_array(np.ones((height, 1))) @ csr_array((shift * filled)[None])
            entries = csr_array(
                (entries.data * factor[entries.indices], entries.indices, entries.indptr), entries.shape
            )
            return SparseLessRankOne(entries, np.ones(height), offset + np.where(filled, 0, shift) * factor, self.team)

    @cached_property
    def _by_column(self) -> SparseLessRankOne:
        return SparseLessRankOne(self._by_row.entries.T.tocsr(), self._by_row.right, self._by_row.left, self.team)

    def part(self, rows: slice = slice(None)) -> Floats:
        return self._by_row.entries[rows].toarray() - self._by_row.right

    def row_slabs(self) -> Iterator[Floats]:
        height, width = self.values.shape
        return (self.part(rows) for rows in blocks(height, SLAB / width))

    def project(self, vectors: Floats) -> tuple[Floats, Floats]:
        entries, means = self._by_row.entries, self._by_row.right
        with np.errstate(over="ignore", invalid="ignore"):
            own = type(entries)((np.square(entries.data), entries.indices, entries.indptr), entries.shape)
            squares = own @ np.ones(len(means)) - 2 * (entries @ means) + np.square(means).sum()
            return self._by_row.times(vectors), np.maximum(squares, 0)

    def transposed_times(self, vectors: Floats) -> Floats:
        return self._by_column.times(vectors)

    def covariance_times(self, vectors: Floats) -> Floats:
        return self._by_row.gram_times(vectors) / self.values.shape[0]

    def row_products_times(self, vectors: Floats) -> Floats:
        return self._by_column.gram_times(vectors) / self.values.shape[0]

    def covariances(self) -> Floats:
        return matrix_of(self.covariance_times, self.values.shape[1])

    def row_products(self) -> Floats:
        return matrix_of(self.row_products_times, self.values.shape[0])
