from congruo._types import Array, Floats

def seeds_from(root: int, start: int, count: int) -> Array: ...
def draw(
    cumulative: Floats,
    means: Floats,
    roots: Floats,
    groups: Array,
    degrees: Floats,
    seeds: Array,
    n: int,
    stop: bytes | bytearray,
) -> tuple[Floats, Array]: ...
def draw_members(
    rows: Floats,
    columns: Array,
    pool: Array,
    bounds: Array,
    seeds: Array,
    stream: int,
    ends: Array,
    points: Floats,
    stop: bytes | bytearray,
) -> None: ...
