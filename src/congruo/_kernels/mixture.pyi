from congruo._types import Array, Floats

class Mixture:
    sizes: Floats
    means: Floats
    roots: Floats
    likelihood: float
    def __init__(
        self, points: Floats, labels: Array, k: int, full: bool, ridge: Floats, stop: bytes | bytearray
    ) -> None: ...
    def improve(self, tolerance: float, most_steps: int) -> None: ...

def improve_together(first: Mixture, second: Mixture, tolerance: float, most_steps: int) -> Floats: ...
