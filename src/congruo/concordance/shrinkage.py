"""Pulling the classes' covariances towards one shape, and their correlations towards 0, as far as they are noise.

Both pulls follow James and Stein: the share of the observed departure that sampling alone would give.
"""

import numpy as np

from congruo._kernels.mixture import Mixture
from congruo._types import Floats

SLACK = 1e-9  # a share of each variance that outweighs rounding, and so keeps collinear columns invertible


def _noise_share(degrees: float, chi_square: float) -> float:
    return 0.0 if degrees <= 2 else (degrees - 2) / max(chi_square, degrees - 2)


def shrink(mixture: Mixture, ridge: Floats) -> float:
    """Set the mixture's prior from its last scatters. Returns how many free parameters that takes away."""
    scatters, sizes = mixture.scatters, mixture.sizes
    k, p, width = scatters.shape
    if width == 1:
        return 0.0
    identity = np.eye(p)
    scatters = scatters * (1 + SLACK * identity) + np.tril(scatters, -1).mT + ridge * identity
    pooled = (sizes @ scatters.reshape(k, -1)).reshape(p, p) / sizes.sum()
    ratios = np.linalg.solve(pooled, scatters)
    volumes = np.trace(ratios, axis1=1, axis2=2) / p
    n_shapes, n_correlations = (k - 1) * (p * (p + 1) / 2 - 1), p * (p - 1) / 2
    pooling = _noise_share(n_shapes, sizes @ ((ratios * ratios.mT).sum(axis=(1, 2)) / volumes**2 - p) / 2)
    variances = pooled.diagonal()
    thinning = _noise_share(n_correlations, sizes.sum() * ((pooled**2 / variances / variances[:, None]).sum() - p) / 2)
    mixture.trust = 1 - pooling
    mixture.prior[:] = pooling * volumes[:, None, None] * pooled * (1 - thinning * (1 - identity))
    return pooling * (n_shapes + thinning * n_correlations)
