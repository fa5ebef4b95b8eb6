from congruo._kernels.sources import Source
from congruo._types import Array

SQUARE: int

class Visitor: ...

def visit_block(
    visitor: Visitor, source: Source, rows: Array, first: int, last: int, start: int, stop: int
) -> None: ...
def visit_mirrored(visitor: Visitor, source: Source, first: int, last: int, start: int, stop: int) -> None: ...
