"""Compiled kernels. The vectorised ones are imported from the folder of the best usable instruction set."""

import os

from congruo._kernels.cpu import instruction_sets

_LEVELS = ("baseline", "v3", "v4")
_cap = os.environ.get("CONGRUO_SIMD") or _LEVELS[-1]
if _cap not in _LEVELS:
    raise ValueError(f"CONGRUO_SIMD is {_cap!r}; set it to one of {', '.join(_LEVELS)}")

SUPPORTED = instruction_sets()
SIMD = SUPPORTED[: _LEVELS.index(_cap) + 1][-1]
__path__.append(os.path.join(__path__[0], SIMD))
