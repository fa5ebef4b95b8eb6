"""The starts of one search: the first map and random ones, each annealed from its own heat."""

from typing import NamedTuple

import numpy as np

from congruo._types import Floats
from congruo.scaling.problem import Problem, StressSums
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import random_starts
from congruo.scaling.solve.relocation import relocate
from congruo.scaling.solve.sgd import Annealer

FIRST_STEPS = (1.0, 0.5, 0.0, 0.5, 0.1, 0.25, 0.5, 1.0, 0.5, 1.0, 1.0, 0.25)  # in turn; 0 skips the annealing
FROM_THE_GIVEN_MAP = (0, 1, 2, 4, 5)  # the other starts are random
STURDY_SHARE = 0.3  # of the variance; a classical map that holds less would melt at the usual first step
GENTLEST = 0.02


class Guide(NamedTuple):
    """A metric problem to anneal on, and where to begin."""

    problem: Problem
    start: Floats
    totals: StressSums


class Starts:
    """Numbered starts, which take the guides in turn. Each depends on its number alone."""

    def __init__(self, guides: list[Guide], small: bool, precise: bool, settings: Settings) -> None:
        self.guides, self.small = guides, small
        self.annealers = [
            Annealer(guide.problem, guide.totals, settings.team, settings.on_pass, precise)
            for guide in guides
            if not settings.smacof
        ]

    def _first_step(self, number: int, guide: Guide, classical: bool) -> float:
        step = FIRST_STEPS[number % len(FIRST_STEPS)] or (0.0 if self.small else FIRST_STEPS[0])
        if number or not classical:
            return step
        # Without dominant directions, heat scrambles the leading axes, and cooling does not find them again.
        share = guide.totals.squares / (guide.totals.normaliser * guide.problem.known_share or 1.0)
        return max(step * min(share / STURDY_SHARE, 1) ** 2, GENTLEST)

    def _along(self, guide: Guide, numbers: range, settings: Settings) -> Floats:
        seeds = settings.seed + np.array(numbers, np.int64)
        maps = guide.problem.join_twins(random_starts(guide.problem, len(guide.start), seeds))
        maps[[number in FROM_THE_GIVEN_MAP[: 1 if settings.smacof else None] for number in numbers]] = guide.start
        if settings.smacof:
            return maps
        first_steps = np.array([self._first_step(number, guide, settings.classical) for number in numbers])
        maps = self.annealers[numbers[0] % len(self.guides)].cool(maps, first_steps, seeds, settings.team)
        if len(self.guides) > 1 and numbers[0] < 2:
            maps[0] = relocate(guide.problem, maps[0], settings.team)
        return maps

    def make(self, numbers: range, settings: Settings) -> Floats:
        """A stack of maps."""
        turn = len(self.guides)
        stacks = [
            self._along(self.guides[first % turn], numbers[k::turn], settings) for k, first in enumerate(numbers[:turn])
        ]
        return np.concatenate(stacks)
