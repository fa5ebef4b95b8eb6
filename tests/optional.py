"""polars, which has no build for free-threaded Python. There its stand-in skips each test that touches it."""

import os
import sysconfig

import pytest


class Absent:
    """While tests are collected, whatever is made of it is itself, so that it can stand among their parameters."""

    def __getattribute__(self, name):
        if "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip("polars has no build for free-threaded Python")
        return object.__getattribute__(self, name) if name.startswith("_") else self

    def __call__(self, *args, **options):
        return self.result


if sysconfig.get_config_var("Py_GIL_DISABLED"):
    pl = Absent()
else:
    import polars as pl  # noqa: F401
