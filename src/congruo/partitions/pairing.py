"""The best one-to-one pairing of two sets of classes, by kappa or by accuracy."""

from dataclasses import dataclass

from congruo._kernels.assignment import Assignment
from congruo._kernels.cells import Cells
from congruo._kernels.sums import agreement
from congruo.partitions.indices.registry import once_per_table

MOST_CLASSES = 25_000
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

    def kappa_lead(self, other: "Pairing") -> int:
        """An exact integer with the sign of the difference between the two kappas."""
        n = self.n
        return (n - other.agreed) * (n * n - self.chance) - (n - self.agreed) * (n * n - other.chance)


def pair(cells: Cells, partners: list[int]) -> Pairing:
    n, agreed, chance = agreement(cells, partners)
    return Pairing(partners, n, agreed, chance)


def assignment(cells: Cells, gain: str = "count") -> Assignment:
    if cells.n_rows * cells.n_cols > MOST_CLASSES**2:
        raise ValueError(
            f"matching {cells.n_rows:,} with {cells.n_cols:,} classes is past the limit of {MOST_CLASSES:,} x "
            f"{MOST_CLASSES:,}; use an index that needs no matching, such as adjusted_rand"
        )
    return Assignment(cells, gain)


def best_by_accuracy(cells: Cells) -> Pairing:
    return pair(cells, assignment(cells).solve())


@once_per_table
def _dinkelbach(cells: Cells) -> tuple[Pairing, bool]:
    """The pairing of largest kappa, and whether none is more accurate.

    Chance agreement changes with the pairing, so one assignment is not enough: each uses the last one's kappa.
    Only a more accurate pairing can improve on a step, which spares the last assignment where there is none.
    """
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
    best, is_most_accurate = _dinkelbach(cells)
    if is_most_accurate:
        return best
    if criterion == "kappa":
        rival = pair(cells, assignment(cells).solve(best.shortfall * (1 - 1e-10)))
        return rival if (rival.kappa_lead(best), rival.agreed - best.agreed) > (0, 0) else best
    best = best_by_accuracy(cells)
    rival = pair(cells, assignment(cells).solve(0.5 / cells.total if cells.whole else 1e-12))
    return rival if (rival.agreed - best.agreed, rival.kappa_lead(best)) > (0, 0) else best
