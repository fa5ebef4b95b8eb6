"""Gower's formula, which places an object from its squared dissimilarities to others by least squares.

It is exact for an object that lies in the space of the map.
"""

from dataclasses import dataclass

import numpy as np

from congruo._kernels.place import project_squares
from congruo._kernels.sources import Source
from congruo._types import Floats

FLAT = 1e-13  # an axis with a smaller share of the widest one's variance holds only rounding


@dataclass(frozen=True, eq=False)
class Projection:
    """An object lands at lever @ delta**2 + offset."""

    lever: Floats
    offset: Floats

    def __call__(self, source: Source) -> Floats:
        return project_squares(source, self.lever) + self.offset

    def turned(self, rotation: Floats) -> Projection:
        """For a map whose points are multiplied by `rotation` on the right."""
        return Projection(np.einsum("ij,im->jm", rotation, self.lever, order="C"), self.offset @ rotation)


def gower_projection(points: Floats, masses: Floats, mean_squares: Floats | None = None) -> Projection:
    """For a map, by axis, that is centred and on its principal axes.

    `mean_squares` is each point's mean squared dissimilarity to the others, if the map's own distances fall short.
    """
    scatters = np.einsum("im,im,m->i", points, points, masses)[:, None]
    spread = scatters > max(FLAT * scatters.max(), 1e-240)
    lever = np.divide(points * masses, -2 * scatters, out=np.zeros(points.shape), where=spread)
    if mean_squares is None:
        mean_squares = np.einsum("im,im->m", points, points)
    return Projection(lever, -np.einsum("im,m->i", lever, mean_squares))


def projection_onto(points: Floats, axes: Floats, masses: Floats) -> Projection:
    """For a centred map, by axis, whose principal `axes` are given as columns."""
    return gower_projection(np.einsum("ij,im->jm", axes, points), masses).turned(axes.T)
