"""The door for several partitions of the same individuals: a list, a dict, or the columns of a frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from congruo._checks import library_of
from congruo._frames import check_same_index, index_of, is_frame
from congruo._shuffles import check_order
from congruo.partitions.labels.encoded import Encoded
from congruo.partitions.labels.encoding import encode_partition, name_of
from congruo.partitions.labels.images import is_image, read_images
from congruo.partitions.labels.policy import locate_missing, missing_error
from congruo.partitions.labels.reading import is_lazy


def _by_key(partitions: Any) -> list[tuple[Any, Any]]:
    if is_lazy(partitions) and hasattr(type(partitions), "columns"):
        return [(key, partitions[key]) for key in partitions.columns]
    if library_of(partitions) == "polars" and hasattr(type(partitions), "collect"):
        raise TypeError("partitions is a LazyFrame; select the columns of labels and collect() it")
    if library_of(partitions) == "pyarrow" and hasattr(partitions, "column_names"):
        return list(zip(partitions.column_names, partitions.columns, strict=True))
    if is_frame(partitions):
        return list(partitions.items() if hasattr(partitions, "items") else partitions.to_dict().items())
    if isinstance(partitions, Mapping):
        return list(partitions.items())
    if isinstance(partitions, (list, tuple)):
        return [(k if name_of(labels) is None else name_of(labels), labels) for k, labels in enumerate(partitions)]
    raise TypeError(
        f"partitions must be a list, a dict or a dataframe, not {type(partitions).__name__}; for an array, "
        "pass list(array) if each row is a partition, or list(array.T) if each column is"
    )


@dataclass(frozen=True)
class Partitions:
    """Flat columns in memory, whose rows pair by position."""

    keys: list[Any]
    columns: dict[str, Any]  # by what messages call them
    weights: Any
    shape: tuple[int, ...] | None  # if they were images

    @classmethod
    def read(cls, partitions: Any, weights: Any = None, *, by_row: bool = False) -> Partitions:
        """`by_row` is for results with an entry for each individual, which need the rows in a known order."""
        keyed = _by_key(partitions)
        if not keyed:
            raise ValueError("partitions is empty")
        columns = {f"partition {key!r}": labels for key, labels in keyed}
        if len(columns) < len(keyed):
            columns = {f"partition {position}": labels for position, (_, labels) in enumerate(keyed)}
        if weights is not None:
            columns["weights"] = weights
        shape = None
        if any(is_image(labels) for _, labels in keyed):
            images = read_images(columns)
            shape = next(iter(images.values())).shape
            columns = {name: image.reshape(-1) for name, image in images.items()}
        if is_lazy(*columns.values()):
            from congruo.partitions.labels.chunks import in_memory

            lazy, columns = columns, in_memory(columns)
            if by_row:
                for name, column in lazy.items():
                    check_order(column, columns[name], name)
        check_same_index(columns)
        weights = columns.pop("weights", None)
        return cls([key for key, _ in keyed], columns, weights, shape)

    @property
    def row_names(self) -> Any:
        return next((index for index in map(index_of, self.columns.values()) if index is not None), None)

    @property
    def library(self) -> str:
        return library_of(next(iter(self.columns.values())))

    def encoded(self, missing: str) -> Iterator[Encoded]:
        """One at a time, so that the caller may keep something smaller."""
        n = None
        for name, labels in self.columns.items():
            partition = encode_partition(labels, name)
            length = len(partition.codes)
            if length == 0:
                raise ValueError(f"{name} is empty")
            if n not in (None, length):
                raise ValueError(f"the partitions' lengths differ: {name} has {length} labels, the first {n}")
            if missing == "raise" and (gaps := locate_missing(partition))[0]:
                raise missing_error(name, *gaps)
            n = length
            yield partition
