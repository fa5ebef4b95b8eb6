from congruo._kernels.sources import Source
from congruo._kernels.stress import Criterion
from congruo._types import Array, Floats

def project_squares(source: Source, lever: Floats) -> Floats: ...
def place(
    criterion: Criterion,
    anchors: Floats,
    placed: Floats,
    lever: Floats | None,
    frame: Floats | None,
    relocating: bool,
    max_iter: int,
) -> Array: ...
