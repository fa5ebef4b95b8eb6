from congruo._kernels.cells import Cells
from congruo._types import Floats

def entropies(cells: Cells) -> tuple[float, float, float]: ...
def expected_information(
    row_sizes: Floats, row_repeats: Floats, col_sizes: Floats, col_repeats: Floats, n: float
) -> float: ...
