"""The values of all pairs of objects, checked and summarised."""

import math
from dataclasses import dataclass

import numpy as np

from congruo._frames import Names
from congruo._kernels.pair_passes import asymmetry, survey
from congruo._kernels.sources import Matrix, Source
from congruo._threads import Team
from congruo._types import Array
from congruo.scaling.data.bands import count_pairs, over_bands
from congruo.scaling.data.metrics import safe_exponent

MOST_OBJECTS = 500_000
OUTLYING = 6  # the largest dissimilarity over the typical one; a normal cloud stays below it


@dataclass(frozen=True, eq=False)
class Pairs:
    """The source's values times 2**exponent are the user's; every other figure here is in the source's units."""

    source: Source
    exponent: int
    lowest: float
    highest: float
    squares: float
    n_missing: int
    n_zeros: int
    next_zero: Array

    @classmethod
    def of(cls, source: Source, exponent: int, team: Team) -> "Pairs":
        n = source.n_cols
        next_zero = np.full(n, n)
        bands = over_bands(lambda first, last: survey(source, first, last, next_zero), n, team, source.cost)
        lowest, highest, squares, n_missing, n_zeros = zip(*bands, strict=True)
        shrink = max(safe_exponent(max(highest)), -1020)
        if shrink and isinstance(source, Matrix) and source.factor == 1:
            return cls.of(Matrix(source.values, n, 2.0**-shrink), exponent + shrink, team)
        return cls(source, exponent, min(lowest), max(highest), sum(squares), sum(n_missing), sum(n_zeros), next_zero)

    @property
    def n(self) -> int:
        return self.source.n_cols

    @property
    def n_known(self) -> int:
        return count_pairs(self.n) - self.n_missing

    @property
    def typical(self) -> float:
        """The root mean square."""
        return math.sqrt(self.squares / max(self.n_known, 1))

    @property
    def has_outliers(self) -> bool:
        return self.highest > OUTLYING * self.typical


def check_pair_limit(n: int, way_out: str) -> None:
    if n > MOST_OBJECTS:
        raise ValueError(
            f"{n:,} objects make {count_pairs(n):,} pairs, past the limit of {count_pairs(MOST_OBJECTS):,} "
            f"({MOST_OBJECTS:,} objects); {way_out}"
        )


def count_objects(values: Array, name: str) -> int:
    """The number of objects of a square or condensed matrix."""
    if values.ndim == 1:
        n = (1 + math.isqrt(1 + 8 * len(values))) // 2
        if count_pairs(n) == len(values):
            return n
        raise ValueError(f"a condensed matrix has n (n - 1) / 2 entries, but {name} has {len(values):,}")
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.size == 0:
        raise ValueError(f"{name} must be a square or condensed matrix, not of shape {values.shape}")
    return len(values)


def check_symmetric(values: Array, name: str, names: Names, slack: float, team: Team) -> bool:
    """Refuse more than rounding's asymmetry. Returns whether there is none at all."""
    gap, i, j = max(over_bands(lambda first, last: asymmetry(values, first, last), len(values), team, 4))
    if gap > max(slack, 1e-320):
        raise ValueError(
            f"{name} is not symmetric: [{names.row(i)}, {names.row(j)}] is {values[i, j]} but "
            f"[{names.row(j)}, {names.row(i)}] is {values[j, i]}; average it with its transpose"
        )
    return gap == 0


def read_matrix(values: Array, name: str, names: Names, team: Team) -> Pairs:
    """A square or condensed matrix of floats, read in place. Entries are NaN, or finite and not negative."""
    n = count_objects(values, name)
    by_column = values.ndim == 2 and abs(values.strides[0]) < abs(values.strides[1])
    pairs = Pairs.of(Matrix(values.T if by_column else values, n), 0, team)
    precision = float(np.finfo(values.dtype).eps)
    if pairs.highest == math.inf or pairs.lowest < -64 * precision * pairs.highest:
        _refuse_entry(pairs, name, names)
    if values.ndim == 2:
        exact = check_symmetric(values, name, names, math.ldexp(precision**0.5 * pairs.highest, pairs.exponent), team)
        if by_column and not exact:  # always the upper triangle, so that the layout cannot change a result
            return Pairs.of(Matrix(values), 0, team)
    return pairs


def _refuse_entry(pairs: Pairs, name: str, names: Names) -> None:
    worst = math.inf if pairs.highest == math.inf else pairs.lowest
    i, j = next(
        (i, int(np.argmax(row))) for i in range(pairs.n) if (row := pairs.source.rows(np.array([i]))[0] == worst).any()
    )
    fix = "mark an unknown dissimilarity with NaN" if worst > 0 else "convert similarities first, as with 1 - s"
    raise ValueError(
        f"{name}[{names.row(i)}, {names.row(j)}] is {math.ldexp(worst, pairs.exponent):g}, but entries must be finite "
        f"and not negative{f'; {fix}' if name == 'data' else ''}"
    )
