"""Classes with heavy tails: whether a block has them, and the degrees of freedom of Student's law that fits them.

Both are read from the squared Mahalanobis distances to the classes, tallied with their posterior probabilities.
"""

import math

import numpy as np

from congruo._kernels.mixture import bin_centres
from congruo._types import Floats

EVIDENCE = 2.0  # standard errors of kurtosis
DEGREES = 1 / np.linspace(0.02, 0.46, 45)
SCALE_STEPS = 6
SQUARES = bin_centres()


def heavy_dimension(tally: Floats) -> float:
    """How many axes normally fitted classes span, if Mardia's kurtosis rejects that fit; otherwise 0."""
    n = tally.sum()
    p, kurtosis = tally @ SQUARES / n, tally @ SQUARES**2 / n
    return float(p) if p > 0.5 and kurtosis - p * (p + 2) > EVIDENCE * math.sqrt(8 * p * (p + 2) / n) else 0.0


def cautious_degrees(tally: Floats, p: float) -> float:
    """The fewest within a standard error of the likeliest, since tails that are too light would cost the level.

    Each candidate gets its best common scale, since scale and degrees trade against each other.
    """
    shares, squares = tally[tally > 0] / tally.sum(), SQUARES[tally > 0]
    widths = DEGREES.copy()  # the degrees times the squared scale
    for _ in range(SCALE_STEPS):
        weights = shares / (widths[:, None] + squares)
        widths = DEGREES * (weights @ squares) / weights.sum(axis=1) / p
    constants = np.array([math.lgamma((degrees + p) / 2) - math.lgamma(degrees / 2) for degrees in DEGREES])
    likelihoods = (
        constants - p / 2 * np.log(widths) - (DEGREES + p) / 2 * (np.log1p(squares / widths[:, None]) @ shares)
    )
    return float(DEGREES[tally.sum() * (likelihoods.max() - likelihoods) <= 0.5].min())
