"""A table seen centred and weighted, without a centred copy of it, and the one standardisation of columns."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from congruo._frames import Names, as_floats, check_finite
from congruo._kernels import SIMD, centring
from congruo._kernels.centring import MOST_FUSED_COLUMNS
from congruo._linalg.blas import one_blas_thread
from congruo._linalg.sparse import SparseCentred, check_entries
from congruo._threads import Team, blocks
from congruo._types import Array, Floats

BLOCK_WORK = 2**20  # values read by one block of a pass, with few axes
SLAB = 2**21
LONGEST_PRODUCT = 2**34  # multiplications between two chances for Ctrl-C
SHIFT_SAMPLE = 32
# The range, as a share of the values, that rounding explains: 16 units of float64 cover a sum of many shares.
# float32 gets 8, so that 1,000,000 and 1,000,001 still differ. Other dtypes are taken as exact.
ROUNDING = {"d": 2.0**-48, "g": 2.0**-48, "f": 2.0**-20}


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def _readable(block: Array) -> Array:
    return block.astype(np.float32) if block.itemsize <= 2 else as_floats(block)


class Centred(NamedTuple):
    """The matrix (values - shift) * factor - offset, where `recipe` holds those three rows.

    The shift is close to the mean and the offset is what remains, so that data far from zero lose no digit.
    """

    values: Array
    recipe: Floats
    team: Team

    def weighted(self, weights: Floats) -> Centred:
        recipe = self.recipe.copy()
        recipe[1:] *= weights
        return Centred(self.values, recipe, self.team)

    def part(self, rows: slice = slice(None), columns: slice = slice(None)) -> Floats:
        return centring.centre(_readable(self.values[rows, columns]), np.ascontiguousarray(self.recipe[:, columns]))

    def row_slabs(self) -> Iterator[Floats]:
        height, width = self.values.shape
        return (self.part(rows) for rows in blocks(height, min(max(SLAB / width, 4096), 8 * SLAB / width)))

    def _column_slabs(self) -> Iterator[Floats]:
        height, width = self.values.shape
        return (self.part(columns=columns) for columns in blocks(width, max(SLAB / height, 2048)))

    def moments(self, crossed: bool) -> Floats:
        """Rows of column means: of a, of |a| and of a^2. If `crossed`, the lower triangle of A'A / n follows."""
        height, width = self.values.shape

        def measure(piece: tuple[slice, slice]) -> Floats:
            recipe = np.ascontiguousarray(self.recipe[:, piece[1]])
            return centring.moments(_readable(self.values[piece]), recipe, crossed)

        if self.values.size <= BLOCK_WORK:
            return centring.moments(_readable(self.values), self.recipe, crossed) / height
        bands = blocks(width, MOST_FUSED_COLUMNS)
        longest = BLOCK_WORK / min(width, MOST_FUSED_COLUMNS)
        if crossed:  # each block returns a whole triangle, which must be worth its rows
            longest = max(longest, min(max(height / 8, 4 * width), 16 * width))
        pieces = [(rows, band) for rows in blocks(height, longest) for band in bands]
        sums = np.full((3 + width * crossed, width), 0.0)  # written before it is read, as in `centring.new_tile`
        for (_, band), part in zip(pieces, self.team.stream(measure, pieces), strict=True):
            sums[:, band] += part
        sums /= height
        return sums

    def _sweep(self, vectors: Floats, back: bool) -> tuple[Floats, Floats, Floats]:
        (height, width), count = self.values.shape, vectors.shape[1]
        axes, scores, squares = centring.as_tile(vectors), np.empty((height, count)), np.empty(height)

        def project(rows: slice) -> Floats:
            table = _readable(self.values[rows])
            return centring.project(table, self.recipe, axes, scores[rows], squares[rows], back)

        longest = max(BLOCK_WORK / width / (1 + count // 16), 64)
        if height <= longest:
            return scores, squares, project(slice(None))
        return scores, squares, np.asarray(sum(self.team.stream(project, blocks(height, longest))))

    def project(self, vectors: Floats) -> tuple[Floats, Floats]:
        """A V, and the squared length of each row of A."""
        return self._sweep(vectors, False)[:2]

    def covariance_times(self, vectors: Floats) -> Floats:
        """A'A V / n, in one reading of the table."""
        return self._sweep(vectors, True)[2] / len(self.values)

    def transposed_times(self, vectors: Floats) -> Floats:
        """A'U."""
        return np.concatenate([slab.T @ vectors for slab in self._column_slabs()])

    def row_products_times(self, vectors: Floats) -> Floats:
        """A A'U / n."""
        return np.asarray(sum(slab @ (slab.T @ vectors) for slab in self._column_slabs())) / len(self.values)

    def row_products(self) -> Floats:
        """A A' / n."""
        return np.asarray(sum(slab @ slab.T for slab in self._column_slabs())) / len(self.values)

    def covariances(self) -> Floats:
        """A'A / n. The threads share out the result, so a wide one is held once."""
        height, width = self.values.shape
        if SIMD == "baseline":  # BLAS has wider vectors
            return np.asarray(sum(slab.T @ slab for slab in self.row_slabs())) / height
        products, n_parts = centring.new_tile(width, width), min(self.team.size, 1 + width // 64)
        for rows in blocks(height, min(LONGEST_PRODUCT / width**2, 4 * SLAB / width)):
            add = partial(centring.add_cross_products, _readable(self.values[rows]), self.recipe, products)
            self.team.map(partial(add, n_parts=n_parts), range(n_parts))
        return centring.correlations(products[:width, :width], np.zeros(width), np.full(width, height**-0.5))


Table = Centred | SparseCentred


def centred_by(values: Any, recipe: Floats, team: Team) -> Table:
    """For an array, or the CSR array of `read_sparse_rows`."""
    return (Centred if isinstance(values, np.ndarray) else SparseCentred)(values, recipe, team)


def check_values(values: Any, names: Names) -> None:
    if isinstance(values, np.ndarray):
        check_finite(values, "X", names)
    else:
        check_entries(values, "X")


def as_centred(matrix: Floats, team: Team) -> Centred:
    """The matrix as it is."""
    return Centred(matrix, np.outer([0.0, 1.0, 0.0], np.ones(matrix.shape[1])), team)


def product(left: Floats, right: Floats) -> Floats:
    """left @ right. A short one does not wake the threads of BLAS, and only a long one is worth their spinning."""
    if not 2**17 < left.size * right.shape[1] < 2**27:
        return left @ right
    with one_blas_thread():
        return left @ right


class Standardised(NamedTuple):
    """A table with columns of mean 0 and variance 1 (constant ones are 0), and what its measurement gave."""

    table: Table
    mean: Floats
    deviations: Floats
    measured_correlations: Floats | None

    def correlations(self) -> Floats:
        if self.measured_correlations is not None:
            return self.measured_correlations
        return self.table.covariances()


def standardise(values: Any, names: Names, team: Team, crossed: bool = False) -> Standardised:
    """Measure the columns in one pass, and again in the rare case that the guessed shift or unit lost digits.

    A column that varies only by rounding is constant: its deviation is 0.
    If `crossed`, the correlations will be wanted, and the same pass takes them where that is quicker.
    """
    height, width = values.shape
    table = centred_by(values, np.zeros((3, width)), team)
    fusable = width <= min(max(height // 8, 256), MOST_FUSED_COLUMNS)  # with enough blocks for the threads
    crossed = crossed and fusable and isinstance(table, Centred)
    shift, factor, offset = table.recipe
    with np.errstate(all="ignore"):
        shift[:], factor[:] = _guess_means(values), 1
        for _ in range(3):
            sums = table.moments(crossed)
            means, sizes, squares = sums[:3]
            if not (sizes.max() < 1e100 and sizes.min(where=sizes > 0, initial=1) > 1e-100):
                _check_range(values, names, sizes)
                factor *= np.ldexp(1.0, -np.frexp(sizes)[1])
            elif np.count_nonzero(means * means > 0.9 * squares) and not offset.any():
                moved = shift + means / factor
                offset[:] = means - (moved - shift) * factor
                shift[:] = moved
            else:
                break
        offset += means
        mean, deviations = shift + offset / factor, np.sqrt(squares - means * means)
        noise = ROUNDING.get(values.dtype.char, 0.0) * np.abs(mean)
        suspects = np.flatnonzero((deviations != 0) & ~(deviations > noise * factor))
        if len(suspects):  # a real difference in a few rows gives a small deviation too
            deviations[suspects[_ranges(values, suspects) <= noise[suspects]]] = 0
        inverse = reciprocal(deviations)
        correlations = centring.correlations(sums[3:], means, inverse) if crossed else None
        return Standardised(table.weighted(inverse), mean, deviations / factor, correlations)


def _guess_means(values: Any) -> Floats:
    """From a few rows, and exact for a constant column."""
    if not isinstance(values, np.ndarray):
        return values[:1].toarray()[0]
    sample = values[:: -(-len(values) // SHIFT_SAMPLE)].astype(np.float64)
    return sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)


def _ranges(values: Any, columns: Array) -> Floats:
    if isinstance(values, np.ndarray):
        return np.array([np.ptp(values[:, column]) for column in columns])
    return np.ptp(values[:, columns].toarray(), axis=0)  # columns so far from 0 are stored in full


def _check_range(values: Any, names: Names, sizes: Floats) -> None:
    outside = ~((sizes < 1e290) & (sizes > 1e-290) | (sizes == 0))
    if outside.any():
        check_values(values, names)
        column = names.column(int(outside.argmax()))
        raise ValueError(f"column {column} of X varies by less than 1e-290 or more than 1e290; change its unit")
