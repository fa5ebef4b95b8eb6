"""Cutting the pairs i < j into bands of rows, the units of threaded work."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from congruo._threads import Team
from congruo._types import Array

SHORTEST_BAND = 300_000  # in pairs times their cost: well above a hand-off between threads
LONGEST_BAND = 2**27  # keeps Ctrl-C prompt
USUAL_BANDS = 16


def count_pairs(n: int) -> int:
    return n * (n - 1) // 2


def pairs_before(n: int, row: int) -> int:
    return count_pairs(n) - count_pairs(n - row)


def band_edges(n: int, cost: float = 1, longest: float = LONGEST_BAND, shortest: float = SHORTEST_BAND) -> Array:
    """The first row of each band, then n. They depend on the size of the job alone, never on the threads."""
    work = count_pairs(n) * cost
    count = max(min(math.ceil(work / shortest), USUAL_BANDS), math.ceil(work / longest))
    if count < 2:
        return np.array([0, n])
    count = min(count + count % 2, n)
    return np.array(sorted({n - round(n * math.sqrt(1 - band / count)) for band in range(count + 1)}))


def over_bands[Result](
    work: Callable[[int, int], Result], n: int, team: Team, cost: float = 1, longest: float = LONGEST_BAND
) -> Iterator[Result]:
    """The results of `work(first, last)`, in order."""
    bands = list(itertools.pairwise(band_edges(n, cost, longest).tolist()))
    return team.stream(lambda band: work(*band), bands)
