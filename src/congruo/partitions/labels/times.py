"""Labels for times that NumPy's types would strip of their zone, or Python's of their nanoseconds."""

import datetime

import numpy as np

from congruo._types import Array
from congruo.partitions.labels.distinct import objects


def zoned_times(rounded: list[datetime.datetime], nanoseconds: Array) -> Array:
    """Python's datetimes where they are exact, else pandas' Timestamps. The two compare and hash alike."""
    labels = objects(rounded)
    for position in np.flatnonzero(nanoseconds % 1000):
        from pandas import Timestamp

        labels[position] = Timestamp(int(nanoseconds[position]), tz=rounded[position].tzinfo)
    return labels


def times_of_day(nanoseconds: Array) -> Array:
    """Python's times where they are exact, else the span since midnight."""

    def label(count: int) -> object:
        if count % 1000:
            return np.timedelta64(count, "ns")
        return (datetime.datetime.min + datetime.timedelta(microseconds=count // 1000)).time()

    return objects(map(label, nanoseconds.tolist()))
