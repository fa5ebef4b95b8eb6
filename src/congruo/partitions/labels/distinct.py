"""Arrays of distinct labels: comparing, joining, ordering and extending them without changing their types."""

import datetime
import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from congruo._kernels.factorize import factorize_bytes, factorize_objects
from congruo._types import Array


class Categories(NamedTuple):
    """The labels that a partition may use, in their own order."""

    labels: Array
    ordered: bool  # whether that order is a scale, as in low, mid, high


def objects(values: Iterable[Any]) -> Array:
    return np.fromiter(values, object)


def as_objects(labels: Array) -> Array:
    """Python's own scalars, except for times too fine for them."""
    if labels.dtype.kind in "mM" and np.datetime_data(labels.dtype)[0] in ("ns", "ps", "fs", "as"):
        coarse = labels.astype(f"{labels.dtype.kind}8[us]")
        return coarse.astype(object) if (coarse == labels).all() else objects(labels)
    return labels.astype(object, copy=False)


def narrow(labels: Array) -> Array:
    """Give objects that are all of one plain type the dtype for it."""
    if labels.dtype.kind != "O":
        return labels
    kinds = set(map(type, labels))
    if len(kinds) == 1 and issubclass(kinds.pop(), (int, float, str, bytes, np.generic)):
        typed = np.array(labels.tolist())
        if type(labels[0]).__module__ in ("builtins", "numpy") and (as_objects(typed) == labels).all():
            return typed
    return labels


def factorize(values: Array | list[Any]) -> tuple[Array, Array]:
    """Each value's class number, and the distinct values. Equal floats with different bits stay apart."""
    if isinstance(values, list) or values.dtype.kind == "O":
        return factorize_objects(values)
    return factorize_bytes(values)


def _is_missing(label: Any) -> bool:
    if label is None or type(label).__name__ == "NAType":
        return True
    return bool(label != label)


def find_missing(labels: Array) -> Array:
    if labels.dtype.kind == "O":
        return np.fromiter(map(_is_missing, labels), bool, len(labels))
    return labels != labels


def are_same(one: Array, other: Array) -> bool:
    """A quick test that spares `unite` in the usual case. It may miss equal labels that are held differently."""
    return bool(one.dtype == other.dtype != object and len(one) == len(other) and (one == other).all())


def find_among(labels: Array, wanted: Sequence[Any]) -> Array:
    if labels.dtype.kind in "iuU" and all(type(label) in (int, str) for label in wanted):
        return np.fromiter(map(set(wanted).__contains__, labels.tolist()), bool, len(labels))
    found = np.zeros(len(labels), bool)
    for kind in set(map(type, wanted)):
        distinct, (ours, theirs) = unite([labels, narrow(objects(label for label in wanted if type(label) is kind))])
        found |= np.bincount(theirs, minlength=len(distinct))[ours] > 0
    return found


def join(parts: Sequence[Array]) -> Array:
    """Concatenate, as objects if a common dtype would change a label."""
    parts = [part for part in parts if len(part)] or parts
    if len({part.dtype.kind for part in parts}) > 1:
        return narrow(np.concatenate([as_objects(part) for part in parts]))
    return np.concatenate(parts)


def unite(parts: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The distinct labels of all parts, sorted if they can be, and where each part's labels stand among them."""
    joined = join(parts)
    if joined.dtype.kind == "O":
        codes, distinct = factorize(joined)
        order = _order(distinct)
        distinct, positions = distinct[order], np.argsort(order)[codes]
    else:
        distinct, positions = np.unique(joined, return_inverse=True)
    return distinct, np.split(positions, np.cumsum([len(part) for part in parts[:-1]]))


def positions_among(known: Array, labels: Array) -> Array:
    """Where each label stands among the distinct `known` ones, or -1."""
    every_label, (ours, theirs) = unite([known, labels])
    positions = np.full(len(every_label), -1)
    positions[ours] = np.arange(len(known))
    return positions[theirs]


def _order(labels: Array) -> Array:
    try:
        order = sorted(range(len(labels)), key=lambda k: (labels[k] is None, labels[k]))
    except TypeError:
        return np.arange(len(labels))
    return np.array(order, np.intp)


def _successors(labels: list[Any]) -> Iterator[Any]:
    steps = itertools.count(1)
    # First, since NumPy's durations pass for real numbers.
    if labels and all(isinstance(label, (np.datetime64, np.timedelta64)) for label in labels):
        tick = np.ones((), (max(labels) - max(labels)).dtype)
        return (max(labels) + step * tick for step in steps)
    if labels and all(isinstance(label, numbers.Real) for label in labels):
        top = max((label for label in labels if abs(label) < 2**52), default=0)
        return (top + step for step in steps)
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], (datetime.date, datetime.timedelta)):
        return (max(labels) + datetime.timedelta(step) for step in steps)
    names = (f"unmatched_{step}" for step in steps)
    return map(str.encode, names) if labels and isinstance(labels[0], bytes) else names


def fresh_labels(like: Array, count: int, avoid: Sequence[Any]) -> Array:
    """New labels of the same kind as `like`."""
    present = [label for label in as_objects(like) if label is not None]
    taken = {*present, *avoid}
    unused = (label for label in _successors(present) if label not in taken)
    fresh = narrow(objects(itertools.islice(unused, count)))
    fits = like.dtype.kind in "mM" or (like.dtype.kind == "u" and count and fresh[-1] <= np.iinfo(like.dtype).max)
    return fresh.astype(like.dtype) if fits else fresh
