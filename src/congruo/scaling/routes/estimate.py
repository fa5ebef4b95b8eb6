"""The stress of a map over all its pairs, estimated in linear time."""

import numpy as np

from congruo._kernels.sources import Features
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import Objects
from congruo.scaling.problem import StressSums
from congruo.scaling.transform.anchors import shifted

REMOTE = 128  # objects all of whose pairs are measured, since a few of those can hold much of the stress
FEWEST_PARTNERS = 256
FEWEST_PAIRS = 2**22
MOST_BLOCKS = 128


def estimate_stress(
    objects: Objects,
    exponent: int,
    criterion: Criterion,
    points: Floats,
    remoteness: Floats,
    rng: np.random.Generator,
    team: Team,
) -> StressSums:
    """Each block of the other objects has its own random partners, so that no object's share of the pairs is chance."""
    n, rows = objects.n, np.ascontiguousarray(points.T)
    is_remote = np.zeros(n, bool)
    is_remote[np.argpartition(remoteness, max(n - REMOTE, 0))[-REMOTE:]] = True
    # Shuffled, since a class that fills a block of sorted rows would meet that block's few partners alone.
    remote, others = np.flatnonzero(is_remote), rng.permutation(np.flatnonzero(~is_remote))
    n_partners = max(FEWEST_PARTNERS, FEWEST_PAIRS // n)

    def measure(some: Array, partners: Array) -> tuple[Floats, Floats, float]:
        """The stresses and weights of each side's objects, and the normaliser."""
        dissimilarities = shifted(objects.against(some, partners), objects.exponent - exponent)
        distances = Features(rows[some], rows[partners])
        by_row, by_column = np.zeros((2, len(some))), np.zeros((2, len(partners)))
        totals = criterion.terms(dissimilarities, distances).add_stress(distances, 0, len(some), by_column, by_row)
        return by_row, by_column, totals[0 if criterion.ties is None else 1]

    parts = blocks(len(others), max(FEWEST_PARTNERS, min(len(others) / MOST_BLOCKS, 2**22 / n_partners)))
    drawn = np.resize(
        rng.choice(others, min(len(others), len(parts) * n_partners), replace=False), (len(parts), n_partners)
    )
    sums = np.zeros((2, n))

    def measure_block(number: int) -> tuple[Floats, float]:
        some, partners = others[parts[number]], np.unique(drawn[number])
        sampled, _, sampled_normaliser = measure(some, partners)
        exact, of_remote, normaliser = measure(some, remote)
        sums[:, some] = exact + sampled * (len(others) / len(partners))
        return of_remote, normaliser + sampled_normaliser * len(others) / len(partners) / 2

    of_remote, _, normaliser = measure(remote, remote)
    normaliser /= 2
    for block_sums, block_normaliser in (SERIAL if criterion.calls_user else team).stream(
        measure_block, range(len(parts))
    ):
        of_remote += block_sums
        normaliser += block_normaliser
    sums[:, remote] = of_remote
    return StressSums(sums[0], sums[1], normaliser, 0.0)
