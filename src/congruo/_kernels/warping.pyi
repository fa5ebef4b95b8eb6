from congruo._kernels.lbfgs import Objective
from congruo._types import Floats

SHIFT: int
SKEW: int
TAIL: int
BEND: int
BANDS: int

class Classes:
    posteriors: Floats
    def __init__(self, points: Floats, means: Floats, whiteners: Floats, width: int) -> None: ...

class Misfit(Objective):
    def __init__(
        self, first: Classes, second: Classes, stiffness: Floats, offset: float, stop: bytes | bytearray
    ) -> None: ...
