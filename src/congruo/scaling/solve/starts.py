"""The starts of one search: the first map annealed gently, then hard, then random maps."""

from typing import NamedTuple

import numpy as np

from congruo._types import Floats
from congruo.scaling.problem import Problem, StressSums
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import random_starts
from congruo.scaling.solve.sgd import Sgd

FROM_THE_FIRST_MAP = 4
GENTLEST = 0.01
STEPS = (1.0, 0.5)


class Guide(NamedTuple):
    """A metric problem to anneal on, and where to begin."""

    problem: Problem
    start: Floats
    totals: StressSums
    sgd: Sgd | None  # None for plain majorisation

    def first_step(self, number: int) -> float:
        """The less of the variance a map holds, the smaller the step that scrambles its axes beyond repair."""
        if number:
            return STEPS[(number - 1) % len(STEPS)]
        return max(min(self.totals.squares / (self.totals.normaliser or 1.0), 1) / 2, GENTLEST)

    def make(self, numbers: range, settings: Settings) -> Floats:
        """A stack of starts, of which each depends on its number alone."""
        seeds = settings.seed + np.array(numbers, np.int64)
        maps = self.problem.join_twins(random_starts(self.problem, len(self.start), seeds))
        maps[np.array(numbers) < (1 if self.sgd is None else FROM_THE_FIRST_MAP)] = self.start
        return maps if self.sgd is None else self.sgd.cool(maps, np.array(list(map(self.first_step, numbers))), seeds)
