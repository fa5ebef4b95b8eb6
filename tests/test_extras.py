"""The optional modules load only on request, and say what to install."""

import importlib
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "needs", "advice"),
    [("plot", "matplotlib", "pip install matplotlib"), ("estimators", "sklearn", "pip install scikit-learn")],
)
def test_a_missing_extra_is_named(module, needs, advice, monkeypatch):
    monkeypatch.setitem(sys.modules, needs, None)
    monkeypatch.delitem(sys.modules, f"congruo.{module}", raising=False)
    with pytest.raises(ImportError, match=advice):
        importlib.import_module(f"congruo.{module}")


def test_importing_congruo_loads_no_other_library_than_numpy():
    script = "import sys, numpy; before = set(sys.modules); import congruo; print(*set(sys.modules) - before)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", script], text=True).split()
    }
    assert "congruo" in loaded
    assert not loaded & {"dask", "matplotlib", "pandas", "polars", "pyarrow", "scipy", "sklearn", "tqdm"}


def test_importing_congruo_leaves_subnormal_numbers_alone():
    script = "import sys; import congruo; print(sys.float_info.min / 4 * 2)"
    assert float(subprocess.check_output([sys.executable, "-c", script])) == 2.0**-1023
