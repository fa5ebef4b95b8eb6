"""What the permutation tests return, and how they say what was permuted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from congruo._display import MOST_ROWS, Displayed, Summary


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Displayed):
    """A test of whether two descriptions of the same objects are related.

    Attributes:
        method: Which test this is.
        statistic: The observed value.
        pvalue: The share of the permutations, the observed order among them, that give at least that value.
        n_permutations: How many were drawn. With none, `pvalue` is NaN.
        stratified: Whether objects were permuted within strata only.
    """

    method: str
    statistic: float
    pvalue: float
    n_permutations: int
    stratified: bool

    def _summary(self) -> Summary:
        rows = [("statistic", self.statistic), ("pvalue", self.pvalue)]
        return Summary(f"{self.method}, {describe_permutations(self.n_permutations, self.stratified)}", rows)


def describe_permutations(count: int, stratified: bool) -> str:
    return f"{count:,} permutation{'s' * (count != 1)}{' within strata' * stratified}"


def note_untested(names: Sequence[Any]) -> str:
    listed = ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5)
    return f"No p-value for what is constant within each stratum: {listed}." if names else ""


def note_hidden(n_rows: int) -> str:
    return f"{n_rows - MOST_ROWS:,} more rows are in to_frame()." if n_rows > MOST_ROWS else ""


def join_notes(*notes: str) -> str:
    return " ".join(filter(None, notes))
