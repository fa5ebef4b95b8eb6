from congruo._kernels.sources import Source
from congruo._kernels.stress import Terms
from congruo._types import Array, Floats

def project_squares(source: Source, lever: Floats) -> Floats: ...
def place(
    terms: Terms,
    anchors: Floats,
    points: Floats,
    lever: Floats | None,
    offset: Floats | None,
    frame: Floats | None,
    max_iter: int,
    *,
    every_start: bool = False,
    spacing: float = ...,
    rough: bool = False,
) -> Array: ...
