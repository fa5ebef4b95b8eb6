"""Placing the columns of a table of abundances on a map of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._display import MOST_COLUMNS, MOST_ROWS, Displayed, Summary
from congruo._frames import NO_NAMES, Names, make_frame, read_features
from congruo._linalg.centred import reciprocal
from congruo._memory import require_memory
from congruo._permutations import TIE
from congruo._types import Floats
from congruo.analysis.extent import Extent
from congruo.analysis.reading import Rows
from congruo.analysis.result import join_notes, note_hidden
from congruo.scaling.data.reading import read_coordinates


@dataclass(frozen=True, eq=False, repr=False)
class WeightedScores(Displayed):
    """Where each species lies on a map of the sites.

    Attributes:
        scores: A row for each species; NaN for one that occurs nowhere.
        names: The species: the columns of the abundances, or their numbers.
        totals: The sum of each one's abundances.
    """

    scores: Floats
    names: tuple[Any, ...]
    totals: Floats
    _extent: Extent
    _library: str

    def _axes(self) -> list[str]:
        return [f"dim{axis + 1}" for axis in range(self.scores.shape[1])]

    def to_frame(self) -> Any:
        """The scores, by name."""
        return make_frame(self.scores, list(self.names), self._axes(), self._library)

    def _summary(self) -> Summary:
        shown = self.scores[:MOST_ROWS, :MOST_COLUMNS].tolist()
        rows = [[name, *row] for name, row in zip(self.names, shown, strict=False)]
        absent = int(np.count_nonzero(self.totals == 0))
        note = f"Species that occur nowhere, and so have no place: {absent:,}." if absent else ""
        title = f"Weighted scores of {len(self.names):,} species"
        return Summary(title, rows, ("", *self._axes()[:MOST_COLUMNS]), join_notes(note, note_hidden(len(self.names))))


def _read_abundances(abundances: Any) -> tuple[Any, Names]:
    """An array, or a sparse matrix as it is."""
    if library_of(abundances) == "scipy":
        table, names = abundances.tocsr().astype(np.float64), NO_NAMES
        if table.ndim != 2 or not np.isfinite(table.data).all():
            raise ValueError("abundances must be a table of finite numbers")
    else:
        table, names = read_features(abundances, "abundances")
    if table.min() < 0:
        row, column = divmod(int(table.argmin()), table.shape[1])
        raise ValueError(
            f"abundances is negative in row {names.row(row)}, column {names.column(column)}; for variables that are "
            "not amounts, use fit_variables"
        )
    return table, names


def _variances(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted means and variances of the columns."""
    means = np.average(points, axis=0, weights=weights)
    return means, np.average((points - means) ** 2, axis=0, weights=weights)


def weighted_scores(map: Any, abundances: Any, *, expand: bool = False) -> WeightedScores:
    """Place each species at the mean of the sites, weighted by its abundance there, as vegan's `wascores` does.

    Args:
        map: Coordinates of the sites, or a placement result.
        abundances: A row for each site and a column for each species, dense or sparse, with nothing negative.
        expand: Averages crowd towards the centre. True stretches each axis until the species' weighted variance is
            that of the sites, as vegan's `metaMDS` does.

    >>> weighted_scores([[0, 0], [4, 0], [0, 2]], [[1, 0], [3, 1], [0, 1]]).scores
    array([[3., 0.],
           [2., 1.]])
    """
    points, map_names = read_coordinates(map, "map")
    table, names = _read_abundances(abundances)
    n_species = table.shape[1]
    require_memory(n_species * (32 * points.shape[1] + 64), f"scoring {n_species:,} species", "drop the rarest")
    # The map takes the table's order, which spares a copy of the table.
    points = Rows(table.shape[0], names, "abundances").align(points, map_names.rows, "map")
    totals = np.asarray(table.sum(axis=0, dtype=np.float64)).ravel()
    present = totals > 0
    if not present.any():
        raise ValueError("abundances is all zeros")
    scores = np.full((n_species, points.shape[1]), np.nan)
    scores[present] = (table.T @ points)[present] / totals[present, None]
    if expand:
        of_sites = _variances(points, np.asarray(table.sum(axis=1, dtype=np.float64)).ravel())[1]
        centre, of_species = _variances(scores[present], totals[present])
        of_species[of_species < TIE**2 * (of_sites + centre**2)] = 0  # species on one spot cannot be spread
        scores = centre + (scores - centre) * np.sqrt(of_sites * reciprocal(of_species))
    return WeightedScores(scores, names.columns or tuple(range(n_species)), totals, Extent.of(points), names.library)
