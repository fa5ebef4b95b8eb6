import inspect
import sysconfig

import pytest
from numpy._core._multiarray_umath import __cpu_features__

import congruo as cg
from congruo._kernels.cpu import SUPPORTED


@pytest.mark.skipif(sysconfig.get_platform().startswith("macosx"), reason="a universal build has only the baseline")
def test_the_instruction_sets_are_those_that_numpy_finds():
    assert list(SUPPORTED) == [
        "baseline",
        *(level for level in ("v3", "v4") if __cpu_features__[f"X86_{level.upper()}"]),
    ]


@pytest.mark.parametrize("name", cg.__all__)
def test_every_public_signature_can_be_read(name):
    public = getattr(cg, name)
    for each in filter(inspect.isfunction, [public, *(vars(public).values() if inspect.isclass(public) else ())]):
        assert all(parameter.isidentifier() for parameter in inspect.signature(each).parameters)
