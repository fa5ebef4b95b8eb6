"""The values of all pairs of objects, summarised."""

import math
from dataclasses import dataclass

import numpy as np

from congruo._kernels.pair_passes import summarise_band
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
    def of(cls, source: Source, exponent: int, team: Team) -> Pairs:
        n = source.n_cols
        next_zero = np.full(n, n)
        bands = over_bands(lambda first, last: summarise_band(source, first, last, next_zero), n, team, source.cost)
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
        one_more = values.ndim == 2 and values.shape[1] == len(values) + 1
        hint = "; if its first column holds ids, leave that out" if one_more else ""
        raise ValueError(f"{name} must be a square or condensed matrix, not of shape {values.shape}{hint}")
    return len(values)
