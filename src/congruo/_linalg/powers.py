"""Changes of unit that lose no digit."""

from typing import Literal

import numpy as np

from congruo._types import Array, Floats


def times_power_of_2(values: Array, exponent: int, order: Literal["C", "K"] = "K") -> Floats:
    """In float64, where a float32 could leave its range."""
    return np.ldexp(values, exponent, dtype=np.float64, order=order)  # type: ignore[call-overload]
