"""What the scaling methods return."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._display import Displayed, Summary
from congruo._frames import Names, make_frame
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion
from congruo.scaling.problem import StressSums
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.place import place_among

ALL_PAIRS = "all pairs"


@dataclass(frozen=True, eq=False, repr=False)
class Stress(Displayed):
    """How far a map's distances are from the dissimilarities.

    Attributes:
        raw: The sum over pairs of w F (delta - d)^2; non-metric stress has the disparities for delta.
        normalized: `raw` over the sum of w F delta^2; non-metric stress divides by the sum of w d^2.
        per_point: Each object's part of `raw`: half of each of its pairs.
        criterion: Which stress this is.
        pairs: Which pairs it covers.
        ties: "primary" or "secondary" for non-metric stress, and None for the others.
    """

    raw: float
    normalized: float
    per_point: Floats
    criterion: str
    pairs: str = ALL_PAIRS
    ties: str | None = None
    _names: Names = Names()  # noqa: RUF009 (it is frozen)

    @property
    def stress1(self) -> float:
        """The square root of `normalized`."""
        return math.sqrt(self.normalized)

    def to_frame(self) -> Any:
        """The stress of each object, by name."""
        return make_frame(self.per_point[:, None], self._names.rows, ["stress"], self._names.library)

    def _rows(self) -> list[tuple[str, Any]]:
        return [("normalized stress", self.normalized), ("stress1", self.stress1), ("raw stress", self.raw)]

    def _summary(self) -> Summary:
        return Summary(f"Stress ({self.criterion}) over {self.pairs}", self._rows())


def make_stress(sums: StressSums, exponent: int, criterion: Criterion, names: Names, pairs: str = ALL_PAIRS) -> Stress:
    """From sums in units of 2**exponent."""
    with np.errstate(over="ignore"):
        raw, per_point = float(np.ldexp(sums.raw, exponent)), np.ldexp(sums.stresses, exponent - 1)
    return Stress(raw, sums.normalized, per_point, criterion.name, pairs, criterion.ties, names)


def in_users_units(points: Floats, exponent: int) -> Floats:
    with np.errstate(over="ignore"):
        embedding = np.ldexp(points, exponent, order="C")
    if not np.isfinite(embedding).all():
        raise ValueError("the map is too large for float64; divide the data by a constant")
    return embedding


class Map(Displayed):
    """What the results with an embedding share."""

    embedding: Floats
    _names: Names
    _anchors: Anchors

    @property
    def row_names(self) -> Any:
        """The objects' names, if the data had any."""
        return self._names.rows

    def to_frame(self) -> Any:
        """The embedding with its row names: a polars frame if the data were one, else a pandas frame."""
        columns = [f"dim{axis + 1}" for axis in range(self.embedding.shape[1])]
        return make_frame(self.embedding, self._names.rows, columns, self._names.library)

    def _title(self, method: str) -> str:
        n, n_axes = self.embedding.shape
        return f"{method} of {n:,} object{'s' * (n != 1)} in {n_axes} dimension{'s' * (n_axes != 1)}"


def metric_for(map: Any, metric: Any) -> Any:
    """The metric to judge a map by: the one given, or else the one that a result was fitted with."""
    if metric is not None or not isinstance(map, Map):
        return metric
    if map._anchors.features is not None:
        return map._anchors.features.metric
    return "shortest_path" if map._anchors.of_graph else None


@dataclass(frozen=True, eq=False, repr=False)
class Placement(Map):
    """A map found by minimising a stress.

    Attributes:
        embedding: The coordinates, one row per object, in the units of the dissimilarities.
        stress: The stress of this map.
        history: The normalized stress where the last descent began, then after each of its iterations.
        n_iter: The number of those iterations. For `curvilinear` it counts epochs, and `history` has the end alone.
        converged: Whether the descent came to rest. False if `max_iter` stopped it, or it stalled far from a minimum.
        degenerate: Whether the criterion is at its best on a worthless map. `nonmetric_mds` has then returned the
            metric map in its place; `curvilinear` was given too small a radius.
        landmarks: The numbers of the objects whose pairs were all fitted; None if all were.
        radius: The final radius of `curvilinear`, infinite if it kept the metric map; None for the other methods.
    """

    embedding: Floats
    stress: Stress
    history: Floats
    n_iter: int
    converged: bool
    degenerate: bool
    landmarks: Array | None
    radius: float | None
    _names: Names
    _anchors: Anchors
    _criterion: Criterion
    _masses: Floats | None

    def transform(self, new: Any, *, workers: int | None = None, progress: bool = False) -> Floats:
        """Place new objects on the fixed map, each on its own.

        `new` holds rows of features or, if the data were precomputed, each new object's dissimilarities to all the
        fitted ones, with NaN for the unknown.
        """
        anchors = self._anchors
        with Team(workers, progress) as team:
            objects, positions = anchors.read(new), anchors.positions(self.embedding)
            points = place_among(anchors, positions, self._masses, objects, self._criterion, team)
        return in_users_units(points, anchors.exponent)

    def _summary(self) -> Summary:
        rows = [*self.stress._rows()[:2], ("iterations", self.n_iter), ("converged", self.converged)]
        notes = [] if self.stress.pairs == ALL_PAIRS else [f"The stress is that of {self.stress.pairs}."]
        if self.degenerate:
            rows.append(("degenerate", True))
            notes.append(self._criterion.if_degenerate)
        return Summary(f"{self._title('Placement')} ({self.stress.criterion})", rows, note=" ".join(notes))
