"""The optional modules say what to install."""

import importlib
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
