from congruo._kernels.sources import Source
from congruo._types import Array, Floats

class Tiles:
    n: int
    n_blocks: int
    cost: int
    def tile(self, a: int, b: int) -> Array: ...

class SourceTiles(Tiles):
    def __init__(self, source: Source, order: Array, unit: float) -> None: ...

class FeatureTiles(Tiles):
    def __init__(
        self,
        n: int,
        metric: str,
        origin: Floats,
        scale: float,
        factor: float,
        columns: Floats | None = None,
        by_products: bool = False,
    ) -> None: ...
    def load(self, first: int, rows: Floats) -> None: ...
