from typing import final

from congruo._kernels.em import Mixture
from congruo._types import Array, Floats

@final
class Answers:
    def __init__(self, codes: Array, n_levels: Array) -> None: ...

@final
class CategoricalMixture(Mixture):
    roots: Floats
    def __init__(self, answers: Answers, k: int, smoothing: float, stop: bytes | bytearray) -> None: ...
    def adopt(self, parameters: Floats) -> bool: ...
