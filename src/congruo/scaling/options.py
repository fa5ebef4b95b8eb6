"""The options of the iterative methods, checked."""

from collections.abc import Callable
from typing import Any

import numpy as np

from congruo._checks import check_choice, check_count, check_number
from congruo._threads import Team
from congruo._types import Floats, Seed
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.reading import read_map
from congruo.scaling.solve.descent import Settings

MOST_COMPONENTS = 1000
MOST_ITERATIONS = 10**7
MOST_STARTS = 10**6


def read_init(init: Any, objects: Objects, n_axes: int) -> str | Floats:
    if isinstance(init, str):
        return check_choice("init", init, ("classical", "random"))
    points = read_map(init, objects, "init")
    if points.shape[1] != n_axes:
        raise ValueError(f"init has {points.shape[1]} columns, but n_components is {n_axes}")
    return points


def read_settings(
    objects: Objects,
    team: Team,
    advance: Callable[[int], object],
    *,
    n_components: int,
    init: Any,
    n_init: int | str,
    max_iter: int,
    rng: Seed,
    solver: str = "auto",
    tol: float | None = None,
) -> Settings:
    n_axes = check_count("n_components", n_components, maximum=MOST_COMPONENTS)
    if tol is None:
        tol = min(max(5e-12 * objects.n**2, 1e-7), 1e-5) * min(max(n_axes / 2, 1), 5)
    elif check_number("tol", tol) < 0:
        raise ValueError(f"tol must not be negative, but it is {tol}")
    automatic = isinstance(n_init, str) and n_init == "auto"
    return Settings(
        n_axes=n_axes,
        init=read_init(init, objects, n_axes),
        smacof=check_choice("solver", solver, ("auto", "smacof")) == "smacof",
        n_init=None if automatic else check_count("n_init", n_init, maximum=MOST_STARTS),
        max_iter=check_count("max_iter", max_iter, maximum=MOST_ITERATIONS),
        tol=float(tol),
        seed=int(np.random.default_rng(rng).integers(2**62)),
        team=team,
        stop=team.stop,
        on_pass=advance,
    )
