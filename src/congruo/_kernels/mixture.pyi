from congruo._types import Array, Floats

class Mixture:
    sizes: Floats
    means: Floats
    roots: Floats
    labels: Array
    likelihood: float
    def __init__(
        self, points: Floats, labels: Array, k: int, full: bool, ridge: Floats, stop: bytes | bytearray
    ) -> None: ...
    def improve(self, tolerance: float, most_steps: int) -> None: ...
    def classify(self) -> None: ...
