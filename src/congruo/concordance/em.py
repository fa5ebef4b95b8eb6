"""What the fits of numbers and of answers share."""

from congruo._kernels.categorical import CategoricalMixture
from congruo._kernels.elliptical import EllipticalMixture

type AnyMixture = CategoricalMixture | EllipticalMixture

MOST_CLASSES = 1000
MOST_STARTS = 10**4
MOMENTUM, OVERSHOOT = 0.95, 0.8


def improve_with_momentum(mixture: AnyMixture, tolerance: float, most_steps: int) -> bool:
    """EM creeps where classes overlap, so each step starts beyond the last one's end.

    Returns whether it converged, which only a plain step can tell.
    """
    start = reached = mixture.parameters.copy()
    best, pushed = mixture.likelihood, False
    for _ in range(most_steps):
        mixture.improve(0, 1)
        gain, previous = mixture.likelihood - best, reached
        if gain < tolerance and not pushed:
            return True
        if gain >= 0:
            reached, best = mixture.parameters.copy(), mixture.likelihood
        start = reached + MOMENTUM * (reached - previous) + OVERSHOOT * (reached - start)
        pushed = gain >= tolerance and mixture.adopt(start)
        if not pushed:
            start = reached
            mixture.adopt(start)
    mixture.adopt(reached)
    return False
