import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import congruo as cg


@pytest.fixture(autouse=True, scope="module")
def serial_peers():
    """On a busy machine the threads of scikit-learn wait for each other far longer than they work."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def model():
    """Three overlapping classes in two blocks of two variables."""
    means = [[0, 0, 4, 0], [4, 0, 2, 3.5], [2, 3.5, 0, 0]]
    return cg.LatentClassModel([0.5, 0.3, 0.2], means, np.ones((3, 4)))


@pytest.fixture
def blocks(model):
    return np.hsplit(model.sample(300, rng=0)[0], 2)
