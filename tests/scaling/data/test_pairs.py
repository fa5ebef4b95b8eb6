import numpy as np
import pytest

from congruo._kernels.pair_passes import asymmetry, connect, multiply_squares, summarise_band
from congruo._kernels.sources import Matrix

SOURCE, SMALLER = Matrix(np.ones(6), 4), Matrix(np.ones(3), 3)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: summarise_band(SOURCE, 0, 4, np.arange(3)), "same objects"),
        (lambda: summarise_band(SOURCE, 0, 5, np.arange(4)), "band"),
        (lambda: summarise_band(SOURCE, 0, 4, np.zeros(4, np.int8)), "dtype"),
        (lambda: asymmetry(np.ones((4, 3)), 0, 4), "square"),
        (lambda: multiply_squares(SOURCE, SMALLER, 1, 0, 4, np.ones((1, 4)), np.ones((1, 4))), "same objects"),
        (lambda: multiply_squares(SOURCE, None, 0, 0, 4, np.ones((2, 4)), np.ones((1, 4))), "shape"),
        (lambda: connect(SOURCE, None, 0, 4, np.arange(4) + 1, 4), "parent"),
    ],
)
def test_passes_refuse_arrays_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call()
