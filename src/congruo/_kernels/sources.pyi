from congruo._types import Array, Floats

METRICS: tuple[str, ...]

def suit_products(rows: Floats, metric: str) -> bool: ...

class Source:
    n_rows: int
    n_cols: int
    tile: int
    cost: int
    def rows(self, wanted: Array) -> Floats: ...
    def condense(self, first: int, last: int, out: Floats) -> None: ...
    def pairs(self, rows: Array, cols: Array) -> Floats: ...

class Matrix(Source):
    values: Array
    factor: float
    def __init__(self, values: Array, n: int = 0, factor: float = 1, first: int = 0) -> None: ...

class Recomputed(Source):
    def __init__(self, source: Source) -> None: ...

class Features(Source):
    n_features: int
    by_products: bool
    def __init__(
        self, points: Floats, others: Floats, metric: str = "euclidean", columns: Floats | None = None
    ) -> None: ...
