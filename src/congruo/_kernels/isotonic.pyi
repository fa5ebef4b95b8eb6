from collections.abc import Callable

from congruo._kernels.sources import Source
from congruo._kernels.stress import PairStress
from congruo._threads import Flag
from congruo._types import Array, Floats
from congruo.scaling.criteria.ranking import Levels

class RankStress(PairStress):
    disparities: Source
    bounds: memoryview
    def __init__(
        self,
        levels: Levels,
        pair_weights: Source | None,
        n_axes: int,
        edges: Array,
        representatives: Array | None,
        stop: Flag,
        on_pass: Callable[[int], object] | None,
    ) -> None: ...
    def fit(self, x: Floats, expected: float, most_rounds: int) -> bool: ...
