from congruo._kernels.criterion import Criterion
from congruo._kernels.sources import Source
from congruo._types import Array, Floats

def place(
    criterion: Criterion,
    anchors: Floats,
    starts: Floats,
    mirror: Floats | None,
    max_iter: int,
    polish: bool,
    out: Floats,
    sums: Floats,
) -> Array: ...
def approach(source: Source, names: Array, gaps: Floats, nearest: Array) -> None: ...
def rank_excess(near: Floats, reach: Floats, far: Floats, far_sorted: Floats | None, n_neighbors: int) -> float: ...
