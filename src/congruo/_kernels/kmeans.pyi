from congruo._types import Array, Floats

def kmeans(
    points: Floats, k: int, seeds: Array, n_init: int, spread: bool, standardize: bool, stop: bytes | bytearray
) -> Array: ...
