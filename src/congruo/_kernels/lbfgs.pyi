from congruo._types import Floats

class Objective:
    def __call__(self, x: Floats) -> tuple[float, Floats]: ...

def minimize(
    objective: Objective, x: Floats, steps: Floats, memory: int, max_iter: int, tolerance: float, floor: float
) -> tuple[Floats, bool]: ...
def minimize_each(
    objective: Objective, maps: Floats, steps: Floats, memory: int, max_iter: int, tolerance: float, floor: float
) -> Floats: ...
