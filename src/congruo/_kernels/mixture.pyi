from congruo._types import Array, Floats

class Mixture:
    parameters: Floats
    sizes: Floats
    means: Floats
    roots: Floats
    tally: Floats
    scatters: Floats
    prior: Floats
    trust: float
    likelihood: float
    degrees: float
    dimension: float
    def __init__(
        self, points: Floats, labels: Array, k: int, full: bool, ridge: Floats, stop: bytes | bytearray
    ) -> None: ...
    def adopt(self, parameters: Floats) -> bool: ...
    def improve(self, tolerance: float, most_steps: int) -> None: ...

def bin_centres() -> Floats: ...
def improve_together(first: Mixture, second: Mixture, table: Floats, n_steps: int) -> float: ...
