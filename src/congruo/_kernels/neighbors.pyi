from congruo._kernels.stress import Terms
from congruo._types import Array, Floats

def keep_nearest(terms: Terms, first: int, last: int, lengths: Floats, names: Array) -> None: ...
