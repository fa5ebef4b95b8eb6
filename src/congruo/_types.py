"""Type aliases used across the package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Seed = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
