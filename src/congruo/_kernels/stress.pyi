from collections.abc import Callable

from congruo._kernels.sources import Source
from congruo._kernels.work_queue import SharedPasses
from congruo._threads import Flag
from congruo._types import Array, Floats

class Terms:
    targets: Source
    weights: Source | None
    power: int
    def __init__(
        self,
        targets: Source,
        weights: Source | None = None,
        power: int = 0,
        gaps: bool = False,
    ) -> None: ...
    def add_stress(
        self, distances: Source, first: int, last: int, sums: Floats, row_sums: Floats | None = None
    ) -> tuple[float, float]: ...

class WithinRadius(Source):
    def __init__(self, distances: Source, radius: float, weights: Source | None = None) -> None: ...

class PairStress(SharedPasses):
    def __init__(
        self,
        terms: Terms,
        n_axes: int,
        scale: float,
        edges: Array,
        representatives: Array | None,
        stop: Flag,
        on_pass: Callable[[int], object] | None,
    ) -> None: ...
