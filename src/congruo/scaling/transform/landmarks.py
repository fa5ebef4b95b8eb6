"""Choosing landmarks: a random sample in which remote objects, which weigh most, are likelier or certain."""

import math
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import check_count
from congruo._kernels.place import project_squares
from congruo._linalg.blas import one_blas_thread
from congruo._linalg.eigen import eigenpairs_of
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.objects import MatrixRows, Objects
from congruo.scaling.data.pairs import OUTLYING
from congruo.scaling.problem import whole_table

PIVOTS = 32
BLOCK_ROWS = 2**14
LANDMARKS_PER_MOMENT = 16
MOST_CALIBRATED = 12  # axes
MOST_ADJUSTED = 4  # times
MOST_SET_ASIDE = 0.25  # of the landmarks


class Landmarks(NamedTuple):
    numbers: Array  # ascending
    masses: Floats  # how many objects each stands for; 1 if it was certain to be chosen


def count_landmarks(landmarks: Any, objects: Objects, n_axes: int) -> int | None:
    """None if every object would be one."""
    if landmarks is None or check_count("landmarks", landmarks, n_axes + 1) >= objects.n:
        return None
    if isinstance(objects, MatrixRows) and objects.checked.n_missing:
        raise ValueError("landmarks needs every dissimilarity, but some are missing; leave landmarks out")
    return int(landmarks)


def _pivots(objects: Objects, rng: np.random.Generator) -> Array:
    """Random objects, but no far outlier, from which all the others would look alike."""
    drawn = rng.choice(objects.n, min(PIVOTS, objects.n), replace=False)
    lengths = whole_table(objects.against(drawn, drawn)).mean(axis=1)
    return drawn[lengths <= OUTLYING * np.median(lengths)]


def measure_remoteness(objects: Objects, rng: np.random.Generator, team: Team) -> Floats:
    """Each object's mean squared dissimilarity to a few random ones."""
    pivots = _pivots(objects, rng)
    mean = np.full((1, len(pivots)), 1 / len(pivots))

    def measure(rows: slice) -> Floats:
        return project_squares(objects.against(rows, pivots), mean)[:, 0]

    return np.concatenate(list(team.stream(measure, blocks(objects.n, BLOCK_ROWS))))


def choose_landmarks(
    remoteness: Floats, count: int, rng: np.random.Generator, masses: Floats | None = None
) -> Landmarks:
    """Half the chance goes by mass, and half by remoteness too, as in Bachem, Lucic and Krause's coresets."""
    masses = np.ones(len(remoteness)) if masses is None else masses
    if count >= len(remoteness):
        return Landmarks(np.arange(len(remoteness)), masses)
    certain = np.zeros(len(remoteness), bool)
    while True:
        left = count - np.count_nonzero(certain)
        if left >= (1 - MOST_SET_ASIDE) * count:  # the farthest would otherwise hide those that are merely far
            usual = np.average(remoteness, weights=masses * ~certain)
            sizes = masses * (remoteness / (usual or 1.0) + 1)
        sizes[certain] = 0
        per_draw = sizes.sum() / left
        if not (new := sizes > per_draw).any():
            break
        certain |= new
    # Equal strides through a shuffled list hit no object twice.
    shuffled = rng.permutation(np.flatnonzero(~certain))
    places = np.searchsorted(np.cumsum(sizes[shuffled]), (np.arange(left) + rng.random()) * per_draw)
    drawn = shuffled[np.unique(np.minimum(places, len(shuffled) - 1))]
    numbers = np.concatenate([np.flatnonzero(certain), drawn])
    masses = masses[numbers] * np.concatenate([np.ones(count - left), per_draw / sizes[drawn]])
    order = np.argsort(numbers)
    return Landmarks(numbers[order], masses[order])


def calibrate(objects: Objects, landmarks: Landmarks, rng: np.random.Generator, team: Team) -> Landmarks:
    """Adjust the masses until the landmarks have the means and covariances of all the objects, on a few leading axes.

    Where the data spread about equally along those, the sample's chance would otherwise choose which the map keeps.
    This is Deville and Sarndal's calibration. The axes are those of the squared dissimilarities to a few pivots.
    """
    drawn = landmarks.masses != 1
    numbers, masses, pivots = landmarks.numbers[drawn], landmarks.masses[drawn], _pivots(objects, rng)
    n_axes = min(math.isqrt(2 * len(numbers) // LANDMARKS_PER_MOMENT), MOST_CALIBRATED) - 1
    if n_axes < 1:
        return landmarks
    squares = np.square(whole_table(objects.against(numbers, pivots)))
    centre, size = masses @ squares / masses.sum(), squares.max() or 1.0
    deviations = (squares - centre) / size
    variances, axes = eigenpairs_of(np.einsum("mi,mj->ij", deviations, deviations) / len(numbers), n_axes)
    kept = variances > 1e-10 * max(variances[0], 1e-10)
    lever = np.ascontiguousarray((axes[:, kept] / np.sqrt(variances[kept]) / size).T)
    is_certain = np.zeros(objects.n, bool)
    is_certain[landmarks.numbers[~drawn]] = True

    def coordinates(rows: slice | Array) -> Floats:
        """By axis, after a row of ones."""
        scores = project_squares(objects.against(rows, pivots), lever) - lever @ centre
        return np.vstack([np.ones(len(scores)), scores.T])

    def moments(rows: slice) -> Floats:
        scores = coordinates(rows) * ~is_certain[rows]
        return np.einsum("in,jn->ij", scores, scores)

    first, second = np.triu_indices(len(lever) + 1)
    wanted = np.sum(list(team.stream(moments, blocks(objects.n, BLOCK_ROWS))), axis=0)[first, second]
    scores = coordinates(numbers)
    products = scores[first] * scores[second]
    with one_blas_thread():
        factors = np.linalg.lstsq((products * masses) @ products.T, wanted, 1e-10)[0] @ products
    # Heavy tails ask for wild factors. All are drawn towards 1 alike, since clipping some would bias every total.
    wildness = max((1 - factors.min()) / (1 - 1 / MOST_ADJUSTED), (factors.max() - 1) / (MOST_ADJUSTED - 1), 1)
    calibrated = landmarks.masses.copy()
    calibrated[drawn] *= 1 + (factors - 1) / wildness
    return Landmarks(landmarks.numbers, calibrated)
