"""Reading every dissimilarity of each object, for the measures that need whole rows and little memory."""

import math

from congruo._frames import is_sparse
from congruo._kernels.sources import Source
from congruo._kernels.visits import SQUARE, Visitor, visit_mirrored
from congruo._threads import Team
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects

MOST_STORED = 4096  # objects
# Pairs times their cost, in one piece of work: well above a hand-off between threads, and short enough for Ctrl-C.
LEAST_WORK, MOST_WORK = 2**19, 2**25
USUAL_BLOCKS = 32
PANEL = 32
MIRRORED_COST = 6  # cheaper dissimilarities are computed twice sooner than transposed


def complete_source(objects: Objects, n_rows: int, measure: str, team: Team) -> Source | None:
    """Of all pairs, to read `n_rows` from; None if SciPy must compute those a few at a time."""
    if isinstance(objects, MatrixRows):
        if n_missing := objects.checked.n_missing:
            raise ValueError(f"{measure} needs every dissimilarity, or path in a graph, but data lacks {n_missing:,}")
        return objects.checked.source
    if objects.is_compiled:
        return objects.metric.between(objects.values, objects.values)
    return objects.pairs(team).source if objects.n <= min(MOST_STORED, 2 * n_rows) else None


def shortest_run(objects: Objects, source: Source | None) -> int:
    """The number of objects whose dissimilarities to another are computed together, however few are asked for."""
    if source is not None and isinstance(objects, FeatureRows) and is_sparse(objects.values) and objects.is_compiled:
        return source.tile
    return PANEL


def worth_mirroring(objects: Objects, source: Source) -> bool:
    """Whether to read each pair once. A stored triangle is slow to read the other way."""
    if isinstance(objects, MatrixRows) or not objects.is_compiled:
        return True
    return source.cost >= MIRRORED_COST and shortest_run(objects, source) <= SQUARE


def visit_all(visitor: Visitor, source: Source, team: Team) -> None:
    """Every pair both ways, from one reading, and in an order that does not depend on the threads.

    The objects are cut into blocks. A round takes the pairs of blocks with one sum, modulo their number, so that no
    object is visited by two threads at once.
    """
    n = source.n_cols
    shortest, longest = (math.sqrt(work / source.cost) for work in (LEAST_WORK, MOST_WORK))
    side = SQUARE * math.ceil(min(max(n / USUAL_BLOCKS, shortest), longest) / SQUARE)
    spans = [(start, min(start + side, n)) for start in range(0, n, side)]
    count = len(spans)
    rounds = [[(a, a) for a in range(count)]]
    rounds += [[(a, b) for a in range(count) if a < (b := (total - a) % count)] for total in range(count)]
    for pairs in rounds:
        list(team.stream(lambda pair: visit_mirrored(visitor, source, *spans[pair[0]], *spans[pair[1]]), pairs))
