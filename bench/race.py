"""What a benchmark is made of."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Timed(NamedTuple):
    """The result of a runner that keeps its own time, to leave out the start of an R process or to divide by steps."""

    seconds: float
    result: Any = None


@dataclass(frozen=True)
class Race:
    """One job done by several runners, of which the first is congruo.

    Each runner is called with the tuple that `inputs` returns. A target is the least ratio of that runner's time to
    congruo's. `score(result, *inputs)` gives the figure printed beside each time, such as the stress.
    """

    title: str
    inputs: Callable[[], tuple]
    runners: dict[str, Callable]
    targets: dict[str, float] = field(default_factory=dict)
    score: Callable[..., float] | None = None


def per_iteration(run: Callable, steps: int) -> Callable[..., Timed]:
    """A runner for `run(*inputs, steps)` that divides the whole call's time by the steps."""

    def runner(*inputs: Any) -> Timed:
        start = time.perf_counter()
        run(*inputs, steps)
        return Timed((time.perf_counter() - start) / steps)

    return runner
