from congruo._kernels.sources import Source
from congruo._kernels.tiles import Tiles
from congruo._types import Array, Floats

class SparseRows:
    n: int
    def __init__(
        self, starts: Array, columns: Array, values: Floats, width: int, metric: str, offsets: Floats | None = None
    ) -> None: ...

class SparseFeatures(Source):
    def __init__(self, points: SparseRows, others: SparseRows) -> None: ...

class SparseTiles(Tiles):
    def __init__(self, rows: SparseRows, unit: float) -> None: ...
