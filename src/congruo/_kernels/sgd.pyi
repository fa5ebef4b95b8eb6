from congruo._kernels.sources import Source
from congruo._kernels.stress import Terms
from congruo._threads import Flag
from congruo._types import Array, Floats

def padded(n_rows: int, n: int) -> Array: ...
def fill_shifts(source: Source, shifts: Array, factor: float, table: Array) -> None: ...
def fill_band(source: Source, first: int, last: int, factor: float, table: Array) -> None: ...
def sweep(
    maps: Array,
    n: int,
    targets: Array,
    weights: Array | None,
    terms: Terms,
    shifts: Array,
    visits: Array,
    steps: Floats,
    radii: Floats,
    stop: Flag,
) -> None: ...
