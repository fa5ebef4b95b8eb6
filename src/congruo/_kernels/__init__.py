"""Compiled kernels. The vectorised ones are imported from the folder of the best usable instruction set."""

import os

from congruo._kernels.cpu import INSTRUCTION_SETS, SUPPORTED

_cap = os.environ.get("CONGRUO_SIMD") or INSTRUCTION_SETS[-1]
if _cap not in INSTRUCTION_SETS:
    raise ValueError(f"CONGRUO_SIMD is {_cap!r}; set it to one of {', '.join(INSTRUCTION_SETS)}")

SIMD = SUPPORTED[: INSTRUCTION_SETS.index(_cap) + 1][-1]
__path__.append(os.path.join(__path__[0], SIMD))
