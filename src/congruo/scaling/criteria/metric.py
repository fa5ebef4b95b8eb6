"""Kruskal and Shepard's stress, Sammon's, and McGee's elastic stress, which Kamada and Kawai draw graphs by."""

from dataclasses import dataclass

from congruo._types import Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.problem import Problem
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.multistart import solve

POWERS = {"uniform": 0, "sammon": 1, "elastic": 2}


@dataclass(frozen=True)
class MetricStress(Criterion):
    name: str
    power: int

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        fit = solve(problem, start, settings)
        return Solution(fit, self.measure(problem, fit.points, settings.team), self)
