"""Reading `metric` and `metric_params`."""

import difflib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from congruo._checks import check_number
from congruo._frames import Names, align_columns, read_numbers
from congruo._kernels.sources import METRICS
from congruo._types import Floats

PRESENCE_METRICS = ("jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(METRICS, ()),
    **dict.fromkeys(("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation"), ("w",)),
    **dict.fromkeys(("braycurtis", "canberra", "hamming", "gower", *PRESENCE_METRICS), ("w",)),
    **dict.fromkeys(("hellinger", "chisquare", "jensenshannon"), ()),
    "minkowski": ("p", "w"),
    "seuclidean": ("V",),
    "mahalanobis": ("VI",),
}
# SciPy's abbreviations, and scikit-learn's and vegan's names.
OTHER_NAMES = {
    "euclidean": ("l2", "euclid", "eu", "e"),
    "sqeuclidean": ("sqeuclid", "sqe"),
    "cityblock": ("l1", "manhattan", "cblock", "cb", "c"),
    "chebyshev": ("chebychev", "cheby", "cheb", "ch"),
    "minkowski": ("pnorm", "mi", "m"),
    "seuclidean": ("se", "s"),
    "mahalanobis": ("mahal", "mah"),
    "cosine": ("cos",),
    "correlation": ("co",),
    "hamming": ("matching", "hamm", "ha", "h"),
    "jaccard": ("jacc", "ja", "j"),
    "jensenshannon": ("js",),
    "rogerstanimoto": ("sokalmichener",),
    "braycurtis": ("bray",),
    "chisquare": ("chisq",),
}
ALIASES = {alias: name for name, aliases in OTHER_NAMES.items() for alias in aliases}
MINKOWSKI_CASES = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}


def read_metric_name(metric: Any) -> Any:
    """The metric's own name, or the user's function. SciPy's functions act as their names do."""
    if callable(metric):
        of_scipy = getattr(metric, "__module__", None) == "scipy.spatial.distance"
        return metric.__name__ if of_scipy and getattr(metric, "__name__", None) in PARAMETERS else metric
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function of two rows, not {metric!r}")
    name = ALIASES.get(metric.lower(), metric.lower())
    if name in PARAMETERS:
        return name
    known = sorted([*PARAMETERS, "precomputed", "shortest_path"])
    nearest = difflib.get_close_matches(name, [*known, "manhattan"], 1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose one of {', '.join(known)}, or pass a function"
    raise ValueError(f"there is no metric {metric!r}; {advice}")


def read_metric(metric: Any, metric_params: Any, width: int, names: Names) -> tuple[Any, dict[str, Any]]:
    """The name or function, and its checked parameters, for a table of `width` columns."""
    name = read_metric_name(metric)
    if not isinstance(metric_params, Mapping | None):
        raise TypeError(f"metric_params must be a dict, not {type(metric_params).__name__}")
    if callable(name):
        return name, dict(metric_params or {})
    params = {key: value for key, value in (metric_params or {}).items() if value is not None}
    for key in params:
        if key not in PARAMETERS[name]:
            taken = " and ".join(map(repr, PARAMETERS[name])) or "none"
            raise ValueError(f"metric_params holds {key!r}, but the {name} metric takes {taken}")
    for key in params.keys() & {"w", "V"}:
        params[key] = _read_by_column(params[key], f"metric_params[{key!r}]", width, names)
    if "V" in params and not params["V"].all():
        raise ValueError(f"metric_params['V'] is 0 for column {names.column(int(params['V'].argmin()))}")
    if "VI" in params:
        params["VI"] = _read_square(params["VI"], "metric_params['VI']", width, names)
    if name == "minkowski":
        power = params.pop("p", 2)
        if not (isinstance(power, float) and power == math.inf) and check_number("metric_params['p']", power) <= 0:
            raise ValueError(f"metric_params['p'] must be positive, not {power}")
        return (MINKOWSKI_CASES[power], params) if power in MINKOWSKI_CASES else (name, {**params, "p": float(power)})
    return name, params


def _read_by_column(given: Any, name: str, width: int, names: Names) -> Floats:
    """One number for each column: in their order, or by their names in a dict or a Series."""
    labels = None
    if hasattr(given, "items"):
        labels, given = tuple(label for label, _ in given.items()), [value for _, value in given.items()]
    values = read_numbers(given, name)[0].astype(np.float64)
    if values.shape != (width,):
        raise ValueError(f"{name} must hold one number for each of the {width:,} columns, not shape {values.shape}")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise ValueError(f"{name} must be finite, not negative and not all 0")
    if labels == tuple(range(width)) and set(labels) != set(names.columns or ()):  # a Series without names
        labels = None
    return np.asarray(align_columns(values[None], Names(columns=labels), names.columns, width, name)[0])


def _read_square(given: Any, name: str, width: int, names: Names) -> Floats:
    values, labels = read_numbers(given, name)
    if values.shape != (width, width) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be a finite matrix of shape {(width, width)}")
    if labels.rows is not None and names.columns is not None and set(labels.rows) == set(names.columns):
        values = align_columns(values, labels, names.columns, width, name)
        values = align_columns(values.T, Names(columns=tuple(labels.rows)), names.columns, width, name).T
    return values.astype(np.float64)
