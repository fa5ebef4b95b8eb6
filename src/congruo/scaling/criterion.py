"""What a map is asked to minimise. Each criterion is a subclass, in a file of its own under `criteria`."""

from typing import TYPE_CHECKING, NamedTuple

from congruo._kernels.sources import Source
from congruo._kernels.stress import Terms
from congruo._threads import Team
from congruo._types import Floats
from congruo.scaling.problem import Problem, StressSums

if TYPE_CHECKING:
    from congruo.scaling.solve.descent import Fit, Settings


class Solution(NamedTuple):
    fit: Fit
    sums: StressSums
    criterion: Criterion  # with what it has learnt from the data, which placing new objects will need
    degenerate: bool = False


class Criterion:
    """A sum over the pairs of w (target - d)^2. It holds no data, so a result can keep it."""

    name: str
    power: int = 0  # the weights are divided by delta**power
    ties: str | None = None  # set if only the order of the dissimilarities counts
    radius: float | None = None  # set if only pairs this close on the map count
    follows_map: bool = False  # whether the targets or the weights change with the map
    calls_user: bool = False  # a user's function must run on the calling thread
    if_degenerate: str = ""  # what the user is told
    way_out: str = "pass landmarks=1000"  # the advice for too many objects

    @property
    def is_local(self) -> bool:
        """Whether short distances count most, so that identical objects cannot be parted."""
        return self.power > 0

    def check_size(self, n: int, way_out: str) -> None:
        """Refuse too many objects, before any work is done."""

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        raise NotImplementedError

    def measure(self, problem: Problem, points: Floats, team: Team) -> StressSums:
        return problem.measure(points, team)

    def refitted(self, problem: Problem, points: Floats, team: Team) -> Criterion:
        """With the targets that suit this map best, if it has any freedom in them."""
        return self

    def terms(self, dissimilarities: Source, distances: Source) -> Terms:
        """For some objects against others, which lie at these distances on the map."""
        return Terms(dissimilarities, None, self.power)

    def first_terms(self, dissimilarities: Source) -> Terms | None:
        """For new objects that have no place yet. None starts each at its nearest fitted object."""
        return self.terms(dissimilarities, dissimilarities)
