from congruo._types import Array, Floats

def seeds_from(root: int, start: int, count: int) -> Array: ...
def draw_classes(cumulative: Floats, seeds: Array, stream: int, n: int, stop: bytes | bytearray) -> Array: ...
def draw_elliptical(
    means: Floats,
    roots: Floats,
    groups: Array,
    degrees: Floats,
    seeds: Array,
    ends: Array,
    points: Floats,
    stop: bytes | bytearray,
) -> None: ...
def draw_members(
    rows: Floats,
    columns: Array,
    pool: Array,
    bounds: Array,
    systematic: bool,
    seeds: Array,
    stream: int,
    ends: Array,
    points: Floats,
    stop: bytes | bytearray,
) -> None: ...
