import numpy as np
import pytest
from scipy import special

from congruo._kernels.warping import Classes, Misfit
from congruo._threads import NEVER
from tests.oracles.latent import warped_log_density

K = 3


@pytest.mark.kernel
@pytest.mark.parametrize("n", [5, 128, 129])
@pytest.mark.parametrize(("p", "width"), [(1, 1), (3, 1), (3, 3), (4, 2)])
def test_the_misfit_its_gradient_and_the_posteriors_are_those_of_the_formula(n, p, width):
    rng = np.random.default_rng(0)
    points, means = rng.exponential(size=(2, p, n)), rng.normal(size=(2, K, p))
    whiteners = np.eye(p) + np.tril(rng.random((2, K, p, p)), 0) * (np.eye(p) if width == 1 else 1)
    stored = whiteners.sum(axis=3, keepdims=True) if width == 1 else whiteners
    blocks = [Classes(points[side], means[side], stored[side], width) for side in (0, 1)]
    x = 0.3 * rng.normal(size=2 * (1 + K * p * (4 + 3 * width)) + K * K)
    stiffness = rng.random(len(x))

    def log_joint(x):
        first, second = (
            np.array(
                [
                    warped_log_density(points[side].T, *each, 1 / (1e-3 + np.sin(part[0]) ** 2 / 2))
                    for each in zip(means[side], whiteners[side], part[1:].reshape(K, p, -1), strict=True)
                ]
            )
            for side, part in enumerate(np.split(x[: -K * K], 2))
        )
        table = x[-K * K :].reshape(K, K, 1) ** 2
        return np.log(table / table.sum()) + first[:, None] + second + p * np.log(2 * np.pi)

    def expected(x):
        return 7 - special.logsumexp(log_joint(x), axis=(0, 1)).sum() + stiffness @ x**2 / 2

    value, gradient = Misfit(*blocks, stiffness, 7, NEVER)(x[None])
    assert value == pytest.approx(expected(x), rel=1e-9)
    np.testing.assert_allclose(blocks[1].posteriors, special.softmax(log_joint(x), axis=(0, 1)).sum(axis=0), atol=1e-8)
    for step in 1e-6 * rng.normal(size=(3, len(x))):
        assert gradient[0] @ step == pytest.approx((expected(x + step) - expected(x - step)) / 2, rel=1e-4)
