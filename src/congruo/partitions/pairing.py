"""The best one-to-one pairing of two sets of classes, by kappa or by accuracy."""

from dataclasses import dataclass

import numpy as np

from congruo._kernels.assignment import Assignment
from congruo._kernels.cells import Cells
from congruo._kernels.sums import agreement
from congruo.partitions.indices.registry import once_per_table

MOST_CLASSES = 25_000
NEARLY_A_TREE = 1.25  # cells per class. At 1.3, 10^5 unrelated classes took 0.07 s to match; at 2.5, 3 to 13 s
QUICK_CLASSES = 1500  # past this a matching may be slow, and only the calling thread hears Ctrl-C


@dataclass(slots=True)
class Pairing:
    """Each row's column (or -1), with the exact sums that its kappa and accuracy are made of."""

    partners: list[int]
    n: int
    agreed: int
    chance: int

    @property
    def accuracy(self) -> float:
        return self.agreed / self.n

    @property
    def kappa(self) -> float:
        n = self.n
        return (n * self.agreed - self.chance) / (n * n - self.chance) if self.agreed < n else 1.0

    @property
    def shortfall(self) -> float:
        """1 - kappa, to full precision."""
        n = self.n
        return n * (n - self.agreed) / (n * n - self.chance) if self.agreed < n else 0.0

    def kappa_lead(self, other: Pairing) -> int:
        """An exact integer with the sign of the difference between the two kappas."""
        n = self.n
        return (n - other.agreed) * (n * n - self.chance) - (n - self.agreed) * (n * n - other.chance)


def pair(cells: Cells, partners: list[int]) -> Pairing:
    n, agreed, chance = agreement(cells, partners)
    return Pairing(partners, n, agreed, chance)


def _is_within_limit(cells: Cells) -> bool:
    return cells.n_rows * cells.n_cols <= MOST_CLASSES**2


def _past_limit(n_rows: int, n_cols: int, way_out: str) -> ValueError:
    limit = f"{MOST_CLASSES:,} x {MOST_CLASSES:,}"
    return ValueError(f"matching {n_rows:,} with {n_cols:,} classes is past the limit of {limit}; {way_out}")


def _check_parts(cells: Cells) -> None:
    """Cells join classes into connected parts, which are matched one by one. Only large, tangled parts are slow."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_classes, rows = cells.n_rows + cells.n_cols, cells.rows
    graph = coo_array((cells.counts, (rows, cells.n_rows + cells.cols.astype(np.intp))), (n_classes, n_classes))
    n_parts, parts = connected_components(graph, directed=False)
    n_rows, n_cols, n_cells = (
        np.bincount(own, minlength=n_parts) for own in (parts[: cells.n_rows], parts[cells.n_rows :], parts[rows])
    )
    slow = (n_rows * n_cols > MOST_CLASSES**2) & (n_cells > NEARLY_A_TREE * (n_rows + n_cols))
    if slow.any():
        way_out = "shared individuals tie all of these together. Use an index that needs no matching, such as bcubed_f1"
        raise _past_limit(int(n_rows[slow][0]), int(n_cols[slow][0]), way_out)


def assignment(cells: Cells, gain: str = "count") -> Assignment:
    """A solver. Past the limit it serves only without a penalty."""
    if _is_within_limit(cells):
        return Assignment(cells, gain)
    _check_parts(cells)
    return Assignment(cells, gain, by_size=False)


def best_by_accuracy(cells: Cells) -> Pairing:
    return pair(cells, assignment(cells).solve())


@once_per_table
def _dinkelbach(cells: Cells) -> tuple[Pairing, bool]:
    """The pairing of largest kappa, and whether none is more accurate.

    Chance agreement changes with the pairing, so one assignment is not enough: each uses the last one's kappa.
    Only a more accurate pairing can improve on a step, which spares the last assignment where there is none.
    """
    if not _is_within_limit(cells):
        way_out = "matched_accuracy and criterion='accuracy' can go further, and adjusted_rand has no limit"
        raise _past_limit(cells.n_rows, cells.n_cols, way_out)
    solver = assignment(cells)
    best = most_accurate = pair(cells, solver.solve())
    while best.agreed < best.n:
        partners = solver.solve(best.shortfall)
        if partners == best.partners or (candidate := pair(cells, partners)).kappa_lead(best) <= 0:
            break
        best = candidate
        if best.agreed >= most_accurate.agreed:
            break
    return best, best.agreed >= most_accurate.agreed


def best_by_kappa(cells: Cells) -> Pairing:
    return _dinkelbach(cells)[0]


def best_with_ties_broken(cells: Cells, criterion: str) -> Pairing:
    """A slight change to the penalty on chance agreement favours the other criterion among tied pairings."""
    if criterion == "accuracy" and not _is_within_limit(cells):
        return best_by_accuracy(cells)
    best, is_most_accurate = _dinkelbach(cells)
    if is_most_accurate:
        return best
    if criterion == "kappa":
        rival = pair(cells, assignment(cells).solve(best.shortfall * (1 - 1e-10)))
        return rival if (rival.kappa_lead(best), rival.agreed - best.agreed) > (0, 0) else best
    best = best_by_accuracy(cells)
    rival = pair(cells, assignment(cells).solve(0.5 / cells.total if cells.whole else 1e-12))
    return rival if (rival.agreed - best.agreed, rival.kappa_lead(best)) > (0, 0) else best
