"""One call of an iterative method: its options, checked, and the way from them to a result."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from congruo._checks import check_choice, check_count, check_number
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.scaling.criteria.metric import Problem, check_connected, find_leaders
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.data.reading import in_kernel_units, read_map, read_objects, read_pair_weights
from congruo.scaling.result import Placement, Stress, in_users_units
from congruo.scaling.solve.descent import Fit, Settings
from congruo.scaling.solve.init import classical_start, random_starts
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.place import Rule

MAX_ITER = 1000
MOST_COMPONENTS = 1000
MOST_ITERATIONS = 10**7
MOST_STARTS = 10**6
COPIES_OF_THE_MAP = 64


class Options(TypedDict, total=False):
    metric: Any
    pair_weights: Any
    init: Any
    n_init: int | Literal["auto"]
    rng: Seed
    workers: int | None
    progress: bool


class DescentOptions(Options, total=False):
    max_iter: int
    tol: float | None


@dataclass(frozen=True)
class Job:
    """One call's checked input."""

    objects: Objects
    n_axes: int
    weights: Pairs | None
    init: str | Floats
    settings: Settings

    def pose(self, sammon: bool = False, local: bool = False) -> tuple[Problem, Floats]:
        """The problem and its first map. A `local` criterion, like Sammon's, cannot part identical objects."""
        objects, team = self.objects, self.settings.team
        size = 8 * COPIES_OF_THE_MAP * objects.n * self.n_axes
        require_memory(size, f"placing {objects.n:,} objects in {self.n_axes} dimensions", "pass landmarks=1000")
        pairs = objects.pairs(team)
        # Pair weights can give identical objects different places to be.
        leaders = find_leaders(objects, pairs) if sammon or local or self.weights is None else None
        problem = Problem(pairs, self.weights, sammon, leaders)
        check_connected(problem, objects)
        if not isinstance(self.init, str):
            return problem, in_kernel_units(self.init, pairs.exponent, "init")
        if self.init == "random":
            return problem, random_starts(problem, self.n_axes, np.array([self.settings.seed]))[0]
        return problem, classical_start(objects, problem, self.n_axes, not self.settings.smacof, team)

    def placement(
        self, fit: Fit, stress: Stress, exponent: int, rule: Rule, landmarks: Array | None = None
    ) -> Placement:
        objects = self.objects
        anchors = Anchors.among(objects, np.arange(objects.n) if landmarks is None else landmarks, exponent)
        radius = None if rule.radius is None else math.ldexp(rule.radius, exponent)
        embedding, converged = in_users_units(fit.points.T, exponent), bool(fit.converged)
        return Placement(
            embedding,
            stress,
            fit.history,
            len(fit.history) - 1,
            converged,
            landmarks,
            radius,
            objects.names,
            anchors,
            rule,
        )

    @property
    def from_features(self) -> bool:
        return isinstance(self.objects, FeatureRows)


def check_names(options: Mapping[str, Any], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(
            f"this method takes no {min(unknown)!r}; its shared options are {', '.join(known.__annotations__)}"
        )


@contextmanager
def open_job(
    data: Any,
    n_components: int,
    solver: str = "auto",
    *,
    metric: Any = None,
    pair_weights: Any = None,
    init: Any = "classical",
    n_init: int | str = "auto",
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Iterator[Job]:
    n_axes = check_count("n_components", n_components, maximum=MOST_COMPONENTS)
    smacof = check_choice("solver", solver, ("auto", "smacof")) == "smacof"
    automatic = isinstance(n_init, str) and n_init == "auto"
    n_starts = None if automatic else check_count("n_init", n_init, maximum=MOST_STARTS)
    max_iter = check_count("max_iter", max_iter, maximum=MOST_ITERATIONS)
    if tol is not None and check_number("tol", tol) < 0:
        raise ValueError(f"tol must not be negative, but it is {tol}")
    with Team(workers, progress) as team, team.bar("passes") as advance:
        objects = read_objects(data, metric, team)
        if isinstance(init, str):
            check_choice("init", init, ("classical", "random"))
        elif (init := read_map(init, objects, "init")).shape[1] != n_axes:
            raise ValueError(f"init has {init.shape[1]} columns, but n_components is {n_axes}")
        tol = min(max(5e-12 * objects.n**2, 1e-7), 1e-5) * min(max(n_axes / 2, 1), 5) if tol is None else tol

        def on_pass(count: int) -> None:
            if team.stop[0]:
                raise InterruptedError("the call that this work belongs to has ended")
            advance(count)

        classical, seed = isinstance(init, str) and init == "classical", int(np.random.default_rng(rng).integers(2**62))
        settings = Settings(smacof, classical, n_starts, max_iter, float(tol), seed, team, on_pass)
        yield Job(objects, n_axes, read_pair_weights(pair_weights, objects, team), init, settings)
