from collections.abc import Callable

from congruo._kernels.lbfgs import Objective
from congruo._kernels.sources import Source
from congruo._types import Array, Floats

class Criterion:
    targets: Source
    def __init__(
        self,
        targets: Source,
        weights: Source | None = None,
        sammon: bool = False,
        gaps: bool = False,
        ceiling: float = ...,
        frozen: Source | None = None,
        radius: float = ...,
    ) -> None: ...
    def audit(self, distances: Source, first: int, last: int, sums: Floats) -> tuple[float, float]: ...

class PairStress(Objective):
    n_bands: int
    def assist(self) -> None: ...
    def dismiss(self) -> None: ...
    def __init__(
        self,
        criterion: Criterion,
        n_axes: int,
        scale: float,
        edges: Array,
        leaders: Array | None,
        on_pass: Callable[[int], object] | None = None,
    ) -> None: ...
