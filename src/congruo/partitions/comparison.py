"""Many indices of one pair of partitions, and one index of many pairs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from congruo._display import Displayed, Summary
from congruo._frames import make_frame
from congruo._kernels.cells import Cells
from congruo._kernels.counting import count_small
from congruo._memory import require_memory
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Floats
from congruo.partitions.counting import with_bounds
from congruo.partitions.indices.registry import INDICES, definition_of
from congruo.partitions.labels.encoded import Encoded
from congruo.partitions.labels.policy import Missing, Policy, check_not_empty, count_encoded, read_weights
from congruo.partitions.labels.reading import table_of
from congruo.partitions.labels.several import Partitions
from congruo.partitions.pairing import QUICK_CLASSES
from congruo.partitions.table import Contingency, cells_by_label

PRINTS_COSTLY_UP_TO = 300 * 300


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Two partitions counted once. Each index is an attribute of the same name, computed on first use.

    Attributes:
        table: Their contingency table.
    """

    table: Contingency
    _values: dict[str, float] = field(default_factory=dict, init=False)

    def __getattr__(self, name: str) -> float:
        if name not in INDICES:
            raise AttributeError(f"there is no index named {name!r}")
        if name not in self._values:
            self._values[name] = INDICES[name](INDICES[name].cells(self.table))
        return self._values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *INDICES]

    def _applicable(self) -> list[str]:
        whole = self.table._cells.whole
        return [name for name, index in INDICES.items() if not index.by_label and (whole or not index.whole)]

    def _quick(self) -> list[str]:
        small = self.table._cells.n_rows * self.table._cells.n_cols <= PRINTS_COSTLY_UP_TO
        return [name for name in self._applicable() if small or name in self._values or not INDICES[name].costly]

    def to_frame(self) -> Any:
        """The indices, one a row: all but `kappa` and those that printing holds back as costly."""
        names = self._quick()
        return make_frame(
            np.array([[getattr(self, name)] for name in names]), names, ["value"], self.table._origin.library
        )

    def _summary(self) -> Summary:
        cells, quick = self.table._cells, self._quick()
        shown = [name for name in quick if INDICES[name].printed]
        held_back = [name for name in self._applicable() if name not in quick]
        note = f"to_frame() has {len(quick) - len(shown)} more."
        dropped = f", {self.table.n_dropped:,} left out" if self.table.n_dropped else ""
        return Summary(
            f"Comparison of {self.table.n:,} individuals, {cells.n_rows:,} x {cells.n_cols:,} classes{dropped}",
            [(name, f"{getattr(self, name):.6f}") for name in shown],
            note=f"{note} Computed when read: {', '.join(held_back)}." if held_back else note,
        )


def compare(
    a: Any,
    b: Any = None,
    *,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Count once, then read any index as an attribute. The options are those of `contingency`.

    >>> both = compare([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    >>> both.j_index, both.rand
    (0.36, 0.6)
    """
    return Comparison(table_of(a, b, weights, missing, ignore, workers))


def _narrowed(partition: Encoded) -> Encoded:
    """The partition in the narrowest integers, since every pair will read it."""
    partition = with_bounds(partition)
    assert partition.bounds is not None
    low, high = partition.bounds
    if low < 0 and partition.codes.dtype == np.uint64:
        return partition
    narrowest = np.min_scalar_type(min(low, -high - 1))
    return partition._replace(codes=partition.codes.astype(narrowest)) if narrowest.kind == "i" else partition


def pairwise(
    partitions: Any,
    *,
    index: Any = "adjusted_rand",
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> Floats:
    """One index between all the partitions of a list, a dict or a frame's columns, in their order.

    Entry [i, j] has partition i as the reference. The other options are those of `contingency`.

    >>> pairwise({"x": [0, 0, 1, 1], "y": [0, 1, 1, 1]}, index="max_kappa").tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    definition, policy = definition_of(index), Policy.read(missing, ignore)
    given = Partitions.read(partitions, weights)
    count = len(given.keys)
    require_memory(8 * count**2, f"comparing {count:,} partitions", "compare fewer at a time")
    encoded = [_narrowed(partition) for partition in given.encoded(policy.missing)]
    n = len(encoded[0].codes)
    amounts = read_weights(given.weights, n)
    values = np.empty((count, count))
    plain = amounts is None and policy == Policy("raise") and not definition.by_label
    symmetric = definition.symmetric and policy.ignored_in_a is policy.ignored_in_b

    def cells_between(rows: Encoded, cols: Encoded) -> Cells:
        if plain and (cells := count_small(rows.codes, cols.codes, rows.bounds, cols.bounds)) is not None:
            return cells
        counted = count_encoded(rows, cols, amounts, policy)
        check_not_empty(counted.cells)
        return cells_by_label(counted.labelled(policy)) if definition.by_label else counted.cells

    def fill(task: tuple[int, range]) -> int:
        row, columns = task
        for column in columns:
            known = plain and row == column and definition.perfect is not None
            values[row, column] = (
                definition.perfect if known else definition(cells_between(encoded[row], encoded[column]))
            )
            if symmetric:
                values[column, row] = values[row, column]
        return len(columns)

    matched = max(high - low for low, high in (each.bounds or (0, 0) for each in encoded)) if definition.costly else 0
    pairs_per_task = 2**22 / max(n, 8 * matched**2)
    wanted = [range(row if symmetric else 0, count) for row in range(count)]
    tasks = [
        (row, columns[block]) for row, columns in enumerate(wanted) for block in blocks(len(columns), pairs_per_task)
    ]
    with Team(workers, progress) as team, team.bar("pairs", sum(map(len, wanted))) as advance:
        for done in (team if n > 2**14 and matched <= QUICK_CLASSES else SERIAL).stream(fill, tasks):
            advance(done)
    return values
