from congruo._types import Array, Floats

PANEL_WIDTH: int
STRIP_WIDTH: int

def pack(table: Array, shifts: Array, panels: Array, first: int, last: int) -> None: ...
def add_strip(panels: Array, height: int, strip: int, products: Floats) -> None: ...
