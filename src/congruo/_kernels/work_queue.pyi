from congruo._kernels.lbfgs import Objective

class SharedPasses(Objective):
    n_parts: int
    n_dismissals: int
    def assist(self, n_dismissals: int) -> None: ...
    def dismiss(self) -> None: ...
