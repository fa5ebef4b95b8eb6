"""Classes with heavy tails: whether a block has them, and the degrees of freedom of Student's law that fits them.

Both are read from the squared Mahalanobis distances to the classes, tallied with their posterior probabilities.
"""

import math

import numpy as np

from congruo._kernels.mixture import Mixture, bin_centres, improve_together
from congruo._types import Floats

EVIDENCE = 2.0  # standard errors of kurtosis
DEGREES = 1 / np.linspace(0.02, 0.46, 45)
MOST_ROUNDS = 12
SCALE_STEPS = 6
SQUARES = bin_centres()


def _heavy_dimension(tally: Floats) -> float:
    """How many axes normally fitted classes span, if Mardia's kurtosis rejects that fit; otherwise 0."""
    n = tally.sum()
    p, kurtosis = tally @ SQUARES / n, tally @ SQUARES**2 / n
    return float(p) if p > 0.5 and kurtosis - p * (p + 2) > EVIDENCE * math.sqrt(8 * p * (p + 2) / n) else 0.0


def _likeliest_degrees(tally: Floats, p: float) -> float:
    """Each candidate gets its best common scale, since scale and degrees trade against each other."""
    shares, squares = tally[tally > 0] / tally.sum(), SQUARES[tally > 0]
    widths = DEGREES.copy()  # the degrees times the squared scale
    for _ in range(SCALE_STEPS):
        weights = shares / (widths[:, None] + squares)
        widths = DEGREES * (weights @ squares) / weights.sum(axis=1) / p
    constants = np.array([math.lgamma((degrees + p) / 2) - math.lgamma(degrees / 2) for degrees in DEGREES])
    likelihoods = (
        constants - p / 2 * np.log(widths) - (DEGREES + p) / 2 * (np.log1p(squares / widths[:, None]) @ shares)
    )
    return float(DEGREES[likelihoods.argmax()])


def improve_with_tails(first: Mixture, second: Mixture, tolerance: float, most_steps: int) -> Floats:
    """`improve_together`, with Student's classes in each block whose tails are too heavy for normal ones."""
    table = improve_together(first, second, tolerance, most_steps)
    heavy = [(mixture, p) for mixture in (first, second) if (p := _heavy_dimension(mixture.tally))]
    for _ in range(MOST_ROUNDS):
        before = first.degrees, second.degrees
        for mixture, p in heavy:
            mixture.degrees, mixture.dimension = _likeliest_degrees(mixture.tally, p), p
        if before == (first.degrees, second.degrees):
            break
        table = improve_together(first, second, tolerance, most_steps)
    return table
