import sysconfig

import pytest
from numpy._core._multiarray_umath import __cpu_features__

from congruo._kernels.cpu import SUPPORTED


@pytest.mark.skipif(sysconfig.get_platform().startswith("macosx"), reason="a universal build has only the baseline")
def test_the_instruction_sets_are_those_that_numpy_finds():
    assert list(SUPPORTED) == [
        "baseline",
        *(level for level in ("v3", "v4") if __cpu_features__[f"X86_{level.upper()}"]),
    ]
