from congruo._kernels.visits import Visitor
from congruo._types import Array, Floats

class ClassSums(Visitor):
    sums: Floats
    def __init__(self, classes: Array, n_classes: int, start: int, stop: int) -> None: ...
