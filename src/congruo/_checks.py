"""Checks on scalar options, and the import of optional packages."""

import importlib
import math
import numbers
import sys
from collections.abc import Collection
from types import ModuleType
from typing import Any

LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "scipy", "skbio", "anndata", "networkx", "dask", "dask_expr")


def check_count(name: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value:,}")
    return int(value)


def check_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not abs(value if isinstance(value, int) else float(value)) <= sys.float_info.max:
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def check_probability(name: str, value: Any) -> float:
    if not 0 < check_number(name, value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def library_of(value: Any) -> str:
    """The top-level package that defines the type of `value`, or the container type it derives from."""
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in LIBRARIES:
            return package.removesuffix("_expr")
    return ""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = "scikit-learn" if extra == "sklearn" else module.partition(".")[0]
        raise ImportError(f"this needs {package}: pip install {package}, or install congruo[{extra}]") from error
