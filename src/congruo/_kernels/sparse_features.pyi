from congruo._kernels.sources import Source
from congruo._kernels.tiles import Tiles
from congruo._types import Array, Floats

class Rows:
    n: int
    def __init__(
        self, starts: Array, columns: Array, values: Floats, width: int, metric: str, offsets: Floats | None = None
    ) -> None: ...

class SparseFeatures(Source):
    def __init__(self, points: Rows, others: Rows) -> None: ...

class SparseTiles(Tiles):
    def __init__(self, rows: Rows, order: Array, unit: float) -> None: ...
