"""Type aliases used across the package."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from concurrent import futures

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Seed = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
type Executor = futures.Executor  # an alias is lazy, so signatures can be read without that import
