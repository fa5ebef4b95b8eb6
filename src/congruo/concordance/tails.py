"""The degrees of freedom of Student's classes, by maximum likelihood."""

import math
from functools import cache

import numpy as np

from congruo._kernels.elliptical import EllipticalMixture
from congruo._types import Floats

DEGREES = 1 / np.linspace(0.01, 0.5, 15)
BINS_PER_OCTAVE = 8
SCALE_STEPS = 4


@cache
def _log_constants(p: int) -> Floats:
    return np.array([math.lgamma((degrees + p) / 2) - math.lgamma(degrees / 2) for degrees in DEGREES])


def likeliest_degrees(mixture: EllipticalMixture, posteriors: Floats) -> float:
    """Each candidate gets its best common scale, since scale and degrees trade against each other."""
    p = mixture.means.shape[1]
    octaves = np.log2(np.maximum(mixture.squared_distances().ravel(), 2**-16)) + 16
    shares = np.bincount((BINS_PER_OCTAVE * octaves).astype(np.intp), posteriors.ravel()) / mixture.n
    squares = 2 ** ((np.arange(len(shares)) + 0.5) / BINS_PER_OCTAVE - 16)

    widths = DEGREES  # the degrees times the squared scale
    for _ in range(SCALE_STEPS):
        weights = shares / (widths[:, None] + squares)
        widths = DEGREES * (weights @ squares) / weights.sum(axis=1) / p
    misfits = np.log1p(squares / widths[:, None]) @ shares
    return float(DEGREES[np.argmax(_log_constants(p) - p / 2 * np.log(widths) - (DEGREES + p) / 2 * misfits)])
