from congruo._threads import Flag
from congruo._types import Array, Floats

def pair_products(x: Floats, y: Floats, orders: Array, stop: Flag) -> Floats: ...
