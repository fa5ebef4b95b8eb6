"""Classes that are neither normal nor Student's: how strongly the data show them, and who belongs to which.

Fully free densities could explain any disagreement as strays. A warp of each axis reaches as far as a class's own
members show that it does, but it is too stiff to raise a second peak where another class lies.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from congruo._kernels.lbfgs import minimize
from congruo._kernels.mixture import Mixture
from congruo._kernels.warping import BANDS, BEND, SHIFT, SKEW, TAIL, Classes, Misfit
from congruo._types import Array, Floats
from congruo.concordance.fitting import Block, Fit
from congruo.concordance.linking import Linked
from congruo.concordance.shrinkage import SLACK

BLUR = 0.2  # of a class's standard deviation: it gives collinear columns a density, and softens edges too sharp to fit
WIDEST_BAND = 6
MEMORY, LEAST_GAIN = 10, 0.05  # of the descent; the gain is in log-likelihood
FEW_STEPS, MOST_STEPS = 7, 60
NEARLY_NORMAL = 50  # degrees of freedom

# The stages of a search: the parameters of Student's classes are freed first, then skew and tails, then the rest.
ELLIPTICAL, MARGINS, EVERYTHING = range(3)
# By place in an axis's parameters: the stiffness of the prior, roughly the information in a member, and the stage.
ROLES = {
    SHIFT: (0.1, 1, ELLIPTICAL),
    SKEW: (0.5, 0.3, MARGINS),
    TAIL: (1, 0.5, MARGINS),
    BEND: (1, 0.1, EVERYTHING),
    BANDS: (1, 2, ELLIPTICAL),  # the axis's scale
}
BAND_STIFFNESS = 3  # times the band's width


class Blurred(NamedTuple):
    """A block's points, with noise that gives them a density."""

    points: Floats
    variances: Floats  # of the noise, by axis
    coarse: bool  # whether an axis has so few values that no normal classes would cluster like it


def _untie(values: Floats, rng: np.random.Generator) -> tuple[Floats, int]:
    """Noise that spreads equal values over the gap around them, and the number of distinct values.

    A pile at either end stands for all that lies beyond, so it becomes a tail, as steep as the values next to it.
    """
    distinct, places, repeats = np.unique(values, return_inverse=True, return_counts=True)
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    widths = np.minimum(gaps[1:], gaps[:-1]) * (repeats > 1)
    noise = widths[places] * rng.uniform(-0.5, 0.5, len(values))
    for inwards, end in ((1, 0), (-1, -1)):
        if (count := repeats[end]) > 1:
            reach = np.sort(np.abs(values - distinct[end]))[count : 2 * count].mean()
            noise[values == distinct[end]] = inwards * (widths[end] / 2 - reach * np.abs(rng.standard_normal(count)))
    return noise, len(distinct)


def blurred(block: Block, mixture: Mixture, rng: np.random.Generator) -> Blurred:
    n = block.standard.shape[1]
    ties, n_distinct = zip(*(_untie(values, rng) for values in block.standard), strict=True)
    deviations = np.sqrt(np.median((mixture.roots**2).sum(axis=2), axis=0))
    noise = np.array(ties) + BLUR * deviations[:, None] * rng.standard_normal(block.standard.shape)
    # The error of ignoring a grid falls with its step, and the sampling error with the root of n.
    return Blurred(block.standard + noise, noise.var(axis=1), min(n_distinct) <= min(2 * math.sqrt(n), n / 2))


def _classes(mixture: Mixture, data: Blurred) -> tuple[Classes, Floats]:
    """The warped classes that start from a mixture, and their parameters' starts, stiffness, information and stages."""
    roots = mixture.roots
    k, p, width = roots.shape
    if width == 1:
        whiteners = (roots**2 + data.variances[:, None]) ** -0.5
    else:
        covariances = roots @ roots.mT * (1 + SLACK * np.eye(p)) + np.diag(data.variances)
        whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    width = min(width, WIDEST_BAND)
    turning, correlating = [(BAND_STIFFNESS * width, 1, stage) for stage in (EVERYTHING, ELLIPTICAL)]
    roles = [ROLES.get(place, turning) for place in range(BANDS + 2 * width)] + [correlating] * width
    columns = np.tile(np.array([(0.0, *role) for role in roles]), (k, p, 1, 1))
    columns[..., 2] *= mixture.sizes[:, None, None]
    angle = math.asin(math.sqrt(2 / (mixture.degrees or NEARLY_NORMAL)))
    parameters = np.vstack([(angle, 0, data.points.size / 2, ELLIPTICAL), columns.reshape(-1, 4)])
    return Classes(data.points, mixture.means.copy(), whiteners, width), parameters


class Warped:
    """A fit in progress, started from normal or Student classes. A cell of `table` that is 0 stays 0."""

    def __init__(self, start: Linked, data: Sequence[Blurred]) -> None:
        self.blocks, self.data = start.blocks, data
        (first, second), parameters = zip(*map(_classes, start.mixtures, data), strict=True)
        self._classes = first, second
        cells = np.tile([0, 0, 4, ELLIPTICAL], (start.table.size, 1))
        x, stiffness, information, self._stages = np.vstack([*parameters, cells]).T.copy()
        self._x, self._steps = x[None], 1 / (information + stiffness)
        self._roots = x[-start.table.size :].reshape(start.table.shape)
        self.table = start.table + 0.01 * start.table.mean()
        # The descent needs a positive value, and measures its gains against it.
        self._offset = 1000.0 * sum(block.points.size for block in data)
        self._misfit = Misfit(first, second, stiffness, self._offset, start.blocks[0].stop)

    @property
    def table(self) -> Floats:
        return self._roots**2

    @table.setter
    def table(self, counts: Floats) -> None:
        self._roots[:] = np.sqrt(counts)

    def likelihood(self) -> float:
        return self._offset - self._misfit(self._x)[0]

    def climb(self, most_steps: int = MOST_STEPS, stage: int = EVERYTHING) -> float:
        steps = (self._steps * (self._stages <= stage))[None]
        values, _ = minimize(self._misfit, self._x, steps, MEMORY, most_steps, LEAST_GAIN / self._offset, 0)
        return self._offset - float(values[-1])

    def gain_from_shapes(self) -> tuple[float, int]:
        """What a skew and tails for each class and axis add to the log-likelihood, and how many parameters they are."""
        before = self.climb(FEW_STEPS, ELLIPTICAL)
        return self.climb(FEW_STEPS, MARGINS) - before, int(np.count_nonzero(self._stages == MARGINS))

    def fits(self, orders: Sequence[Array]) -> list[Fit]:
        """The warps only weigh the rows. Drawing the rows themselves keeps what no formula would, such as ties."""
        self.likelihood()  # the last evaluation may have been a step that the descent refused
        weights = (classes.posteriors[order] for classes, order in zip(self._classes, orders, strict=True))
        return list(map(Block.resampled, self.blocks, weights))
