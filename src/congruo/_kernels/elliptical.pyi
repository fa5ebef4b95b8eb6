from typing import final

from congruo._kernels.em import Mixture
from congruo._types import Array, Floats

@final
class EllipticalMixture(Mixture):
    means: Floats
    roots: Floats
    degrees: float
    def __init__(
        self, points: Floats, labels: Array, k: int, full: bool, tied: bool, ridge: Floats, stop: bytes | bytearray
    ) -> None: ...
    def adopt(self, parameters: Floats) -> bool: ...
    def set_degrees(self, degrees: float) -> None: ...
    def squared_distances(self) -> Floats: ...
