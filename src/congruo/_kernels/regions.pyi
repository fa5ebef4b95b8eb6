from congruo._kernels.tiles import Tiles
from congruo._types import Array

def average_by_region(
    tiles: Tiles, first: int, last: int, regions: Array, masses: Array, heights: Array, power: int
) -> Array: ...
