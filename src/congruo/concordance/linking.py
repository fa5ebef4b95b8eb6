"""EM over two blocks of normal or Student classes, which a k x k table links."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from congruo._kernels.mixture import Mixture, improve_together
from congruo._types import Array
from congruo.concordance.fitting import Block, Fit, too_small
from congruo.concordance.shrinkage import shrink
from congruo.concordance.tails import cautious_degrees, heavy_dimension

STEPS_IN_ROUND, MOST_ROUNDS = 4, 100
LEAST_GAIN, ROUGH_GAIN = 4e-4, 1e-2  # in a round, per individual
ROBUST_DEGREES = 10
INDEPENDENT_SHARE = 0.1  # of a starting table, so that no cell is 0


class Linked:
    """A fit in progress. `table` holds the expected counts; a cell that is 0 stays 0."""

    def __init__(self, blocks: Sequence[Block], mixtures: Sequence[Mixture]) -> None:
        self.blocks, self.mixtures, self.n = blocks, mixtures, blocks[0].standard.shape[1]
        self.table = np.outer(mixtures[0].sizes, mixtures[1].sizes) / self.n
        self._heavy = [0.0, 0.0]  # the dimension of each block whose degrees of freedom are sought
        self._spared, self._reached = 0.0, -np.inf

    @classmethod
    def from_labels(cls, blocks: Sequence[Block], partitions: Sequence[Array]) -> Self:
        start = cls(blocks, list(map(Block.started, blocks, partitions)))
        start.table *= INDEPENDENT_SHARE
        np.add.at(start.table, tuple(partitions), 1 - INDEPENDENT_SHARE)
        return start

    def likelihood(self, n_steps: int = 1) -> float:
        """Before the last of these steps of EM, and credited as by Akaike for the parameters that shrinkage spares."""
        return self.n * improve_together(self.mixtures[0], self.mixtures[1], self.table, n_steps) + self._spared

    def climb(self, least_gain: float = LEAST_GAIN) -> float:
        """Each round sets the shrinkage and the tails anew."""
        for _ in range(MOST_ROUNDS):
            self._spared = 0.0
            for mixture, block, p in zip(self.mixtures, self.blocks, self._heavy, strict=True):
                self._spared += shrink(mixture, block.ridge)
                if p:
                    mixture.degrees, mixture.dimension = cautious_degrees(mixture.tally, p), p
            before, self._reached = self._reached, self.likelihood(STEPS_IN_ROUND)
            if abs(self._reached - before) < least_gain * self.n:
                break
        return self._reached

    def merit(self) -> tuple[int, float]:
        """Of this start. Student's classes judge it, since normal ones would gain by giving the outliers a class."""
        for mixture in self.mixtures:
            mixture.degrees, mixture.dimension = ROBUST_DEGREES, mixture.means.shape[1]
        likelihood = self.climb(ROUGH_GAIN)
        return -sum(map(too_small, self.mixtures)), likelihood

    def choose_tails(self) -> None:
        """Make the classes normal, but Student's in a block whose tails are too heavy for that."""
        for mixture in self.mixtures:
            mixture.degrees = 0
        self.climb()
        self._heavy = [heavy_dimension(mixture.tally) for mixture in self.mixtures]
        if any(self._heavy):
            self.climb()

    def fits(self, orders: Sequence[Array]) -> list[Fit]:
        return list(map(Block.fit, self.blocks, self.mixtures, orders))
