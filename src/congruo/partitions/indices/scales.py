"""Disagreement between two raters on an ordered scale, from the margins and without a table of all pairs of ratings.

Ratings are positions on the scale. By chance, a's rating x and b's rating y are drawn independently from the margins.
The interaction is the disagreement of x and y, less its means for that x and for that y, plus its overall mean.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from congruo._types import Array, Floats


class Margin(NamedTuple):
    """The ratings that one rater uses, and the share of the individuals who get each."""

    ratings: Array
    shares: Floats

    def moments(self) -> tuple[float, float]:
        """The mean and the variance, which is exactly 0 for a single rating."""
        offsets = self.ratings - self.ratings[0]
        mean = float(self.shares @ offsets)
        return int(self.ratings[0]) + mean, float(self.shares @ (offsets - mean) ** 2)

    def either_side(self, length: int) -> tuple[Floats, Floats]:
        """The shares below and above each step of the scale. Neither is 1 minus the other, so that 0 is exact."""
        shares = np.bincount(self.ratings, self.shares, length)
        return shares.cumsum()[:-1], shares[::-1].cumsum()[-2::-1]


@dataclass(frozen=True)
class Linear:
    """|x - y|: the number of steps that have x on one side and y on the other."""

    length: int  # of the scale

    def between(self, x: Array, y: Array) -> Floats:
        return np.abs(x - y, dtype=np.float64)

    def mean_from(self, x: Array, other: Margin) -> Floats:
        below, above = other.either_side(self.length)
        return (np.append(0, below.cumsum()) + np.append(above[::-1].cumsum()[::-1], 0))[x]

    def interaction_variance(self, a: Margin, b: Margin) -> float:
        """For one rater, being below step s and being below a step t >= s have the covariance below[s] above[t]."""
        below, above = np.multiply(a.either_side(self.length), b.either_side(self.length))
        return 4 * float(above @ (2 * below.cumsum() - below))


class Quadratic:
    """(x - y)^2, whose interaction is -2 times the product of the centred ratings."""

    def between(self, x: Array, y: Array) -> Floats:
        return np.square(x - y, dtype=np.float64)

    def mean_from(self, x: Array, other: Margin) -> Floats:
        mean, variance = other.moments()
        return (x - mean) ** 2 + variance

    def interaction_variance(self, a: Margin, b: Margin) -> float:
        return 4 * a.moments()[1] * b.moments()[1]
