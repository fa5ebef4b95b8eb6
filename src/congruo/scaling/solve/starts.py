"""The starts of one search: the first map annealed from small steps and large, random maps, and the best reheated."""

from typing import NamedTuple

import numpy as np

from congruo._types import Floats
from congruo.scaling.problem import Problem, StressSums
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import random_starts
from congruo.scaling.solve.sgd import Sgd

GENTLEST = 0.01
# Each start's first step is the gentle one to this power, so 0 is the largest step. Those starts are random, but one.
LADDER = (1, 0, 2, 0, 0.5, 0)
REHEATING = (0.25, 0.15)  # first steps; from 0.03 a map only returned to where it was


class Guide(NamedTuple):
    """A metric problem to anneal on, and where to begin."""

    problem: Problem
    start: Floats
    totals: StressSums
    sgd: Sgd | None  # None for plain majorisation

    def first_step(self, number: int) -> float:
        """The less of the variance a map holds, the smaller the step that scrambles its axes beyond repair."""
        gentle = max(min(self.totals.squares / (self.totals.normaliser or 1.0), 1) / 2, GENTLEST)
        return gentle ** LADDER[number % len(LADDER)]

    def make(self, numbers: range, settings: Settings) -> Floats:
        """A stack of starts, of which each depends on its number alone."""
        seeds = settings.seed + np.array(numbers, np.int64)
        maps = self.problem.join_twins(random_starts(self.problem, len(self.start), seeds))
        if self.sgd is None:
            maps[np.array(numbers) == 0] = self.start
            return maps
        maps[[number == 1 or LADDER[number % len(LADDER)] > 0 for number in numbers]] = self.start
        return self.sgd.cool(maps, np.array(list(map(self.first_step, numbers))), seeds)

    def reheat(self, best: Floats, numbers: range, settings: Settings) -> Floats:
        """Copies of the best map, annealed from steps that rearrange neighbours and keep the layout."""
        assert self.sgd is not None
        steps = np.take(REHEATING, numbers, mode="wrap")
        return self.sgd.cool(np.stack([best] * len(numbers)), steps, settings.seed + np.array(numbers, np.int64))
