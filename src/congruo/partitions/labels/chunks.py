"""Cutting Dask columns into lazy pieces that hold the same individuals.

Dask runs a join or a shuffle once for each column that is computed on its own, so columns pair only if they come from
one run.
"""

import itertools
from typing import Any

import dask
import numpy as np

from congruo._checks import library_of
from congruo._frames import check_same_index
from congruo._shuffles import shuffles_of
from congruo.partitions.labels.images import is_image, read_images

Piece = dict[str, Any]  # the same rows of each column


def _is_lazy(column: Any) -> bool:
    return library_of(column) == "dask"


def _is_series(column: Any) -> bool:
    return _is_lazy(column) and hasattr(column, "divisions")


def _unknown_order(names: list[str]) -> ValueError:
    return ValueError(
        f"the rows of {' and '.join(names)} cannot be paired: a Dask join or shuffle leaves rows in a different order "
        "each time that it runs. Pass columns of one Dask frame as they are, such as frame['x'] and frame['y'], or "
        "call frame = frame.persist() before you take columns or arrays from it"
    )


def _check_lengths(lengths: dict[str, int]) -> None:
    (first, n), *others = lengths.items()
    for name, length in others:
        if length != n:
            raise ValueError(
                f"{first} and {name} must describe the same individuals, but their lengths differ: {n} and {length}"
            )


def _side_by_side(*parts: Any, names: list[str]) -> Any:
    piece = dict(zip(names, parts, strict=True))
    _check_lengths({f"a chunk of {name}": len(part) for name, part in piece.items()})
    check_same_index(piece)
    return parts[0].to_frame(names[0]).assign(**{name: piece[name].array for name in names[1:]})


def _from_one_run(columns: Piece, shuffles: list[frozenset[str]]) -> list[Any] | None:
    """Pieces of Series that one run of their shuffles can serve, as it does for columns of one frame; else None."""
    series = list(columns.values())
    if not all(_is_series(each) and each.npartitions == series[0].npartitions for each in series):
        return None
    options = {"meta": dict.fromkeys(columns, object), "align_dataframes": False, "enforce_metadata": False}
    frame = series[0].map_partitions(_side_by_side, *series[1:], names=list(columns), **options)
    n_shuffles = len(shuffles_of(frame))
    return frame.to_delayed() if all(len(own) == n_shuffles for own in shuffles) else None


def _cut(chunk: Any, rows: slice) -> Any:
    return getattr(chunk, "iloc", chunk)[rows]


class Chunks:
    """One column, as lazy chunks of known lengths."""

    def __init__(self, column: Any, optimize: bool) -> None:
        lengths: Any
        if not _is_lazy(column):
            self.parts, lengths = [column], [len(column)]
        else:
            self.parts = list(np.ravel(column.to_delayed(optimize_graph=optimize or _is_series(column))))
            lengths = column.chunks[0] if hasattr(column, "chunks") else [np.nan]
            if np.isnan(lengths).any():
                lengths = dask.compute(*map(dask.delayed(len), self.parts))
        self.edges = np.cumsum([0, *lengths])

    def piece(self, start: int, stop: int) -> Any:
        chunk = int(np.searchsorted(self.edges, start, "right")) - 1
        part, rows = self.parts[chunk], slice(start - int(self.edges[chunk]), stop - int(self.edges[chunk]))
        if dask.is_dask_collection(part):
            return part if stop - start == self.edges[chunk + 1] - self.edges[chunk] else dask.delayed(_cut)(part, rows)
        return dask.delayed(_cut(part, rows), traverse=False)


def _piece(names: list[str], by_index: bool, *parts: Any) -> Piece:
    """`by_index` says that only the index can vouch for the order, which it does if no label is repeated."""
    piece = dict(zip(names, parts, strict=True))
    if by_index and not parts[0].index.is_unique:
        raise _unknown_order(names)
    check_same_index(piece)
    return piece


def _blocks_of_images(columns: Piece) -> list[Any]:
    import dask.array

    images = read_images(columns)
    chunks = next(image.chunks for image in images.values() if _is_lazy(image))
    blocks = [dask.array.asanyarray(image).rechunk(chunks).to_delayed().ravel() for image in images.values()]
    flat = ([dask.delayed(np.ravel)(block) for block in same] for same in zip(*blocks, strict=True))
    return [dask.delayed(_piece)(list(images), False, *parts) for parts in flat]


def pieces(columns: Piece) -> list[Any]:
    """Delayed pieces, in order. Some of the columns may be in memory."""
    names = list(columns)
    for name, column in columns.items():
        if getattr(column, "ndim", 1) == 0 or not hasattr(type(column), "__len__") or isinstance(column, str):
            raise TypeError(
                f"{name} must be a list, array or Series with a value for each individual, not {type(column).__name__}"
            )
        if _is_series(column) and column.ndim != 1:
            raise ValueError(f"{name} must be one column, but it is a Dask frame; select the column")
    shuffles = [shuffles_of(column) for column in columns.values()]
    shuffled = any(shuffles) and len(columns) > 1
    if shuffled and (together := _from_one_run(columns, shuffles)) is not None:
        return together
    by_index = shuffled and all(_is_series(column) and column.known_divisions for column in columns.values())
    same_run = len(set(shuffles)) == 1 and not any(map(_is_series, columns.values()))
    if shuffled and not (by_index or same_run):
        raise _unknown_order(names)
    if any(map(is_image, columns.values())):
        return _blocks_of_images(columns)

    # Optimising arrays one by one could fuse, and so repeat, the steps of a shuffle that they share.
    chunked = {name: Chunks(column, optimize=not shuffled) for name, column in columns.items()}
    _check_lengths({name: int(column.edges[-1]) for name, column in chunked.items()})
    cuts = np.unique(np.concatenate([column.edges for column in chunked.values()])).tolist()
    if len(cuts) < 2:
        raise ValueError(f"{names[0]} is empty")
    return [
        dask.delayed(_piece)(names, by_index, *(column.piece(start, stop) for column in chunked.values()))
        for start, stop in itertools.pairwise(cuts)
    ]


def in_memory(columns: Piece) -> Piece:
    """The columns computed together, so that their rows still pair."""
    computed = dask.compute(*pieces(columns))
    whole = dict(columns)
    for name, column in columns.items():
        parts = [piece[name] for piece in computed]
        if _is_series(column):
            from pandas import concat

            whole[name] = concat(parts)
        elif _is_lazy(column):
            whole[name] = np.ma.concatenate(parts)
    return whole
