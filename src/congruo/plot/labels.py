"""Names beside points, placed anew at each drawing so that they do not collide at any figure size or zoom."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from congruo._types import Array, Floats
from congruo.plot.style import GREY, LITERAL, label_text

MOST_NAMES = 300
MOST_OBSTACLES = 400
PLAIN: Mapping[str, Any] = {}
RADIUS = 2.0  # in points, of a small mark
GAPS = np.repeat([2.0, 8.0, 16.0, 26.0], 16)  # in points, from the edge of a mark to that of its label
WORD_GAP = np.array([5.0, 0.0])  # or two names on one line would read as one
ANGLES = np.tile(np.arange(16) * np.pi / 8, 4)
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def _overlaps(centres: Floats, half: Floats, others: Floats, other_halves: Floats | float) -> Array:
    """For boxes of one size at each centre, how many of the other boxes they touch."""
    return (np.abs(centres[:, None] - others) < half + other_halves).all(axis=2).sum(axis=1)


class Labels(Artist):
    """Gives each name in turn the nearest free place, off the marks if it can. A name with no place is hidden."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.ax, self._marks, self._radii = ax, np.empty((0, 2)), np.empty(0)
        self._named: list[tuple[Annotation, float, float]] = []  # each text, its best angle, and its mark's radius
        self._captions: list[Artist] = []
        self._leaders = LineCollection([], colors=GREY, linewidths=0.6, transform=IdentityTransform())
        self.set(zorder=2.5, in_layout=False)  # drawn before the texts that it moves
        ax.add_artist(self)

    def avoid(self, marks: Floats, radii: Floats | float = RADIUS) -> None:
        step = 1 + len(marks) // MOST_OBSTACLES
        self._marks = np.concatenate([self._marks, marks[::step]])
        self._radii = np.concatenate([self._radii, np.broadcast_to(radii, len(marks))[::step]])

    def keep_clear(self, artist: Artist) -> None:
        self._captions.append(artist)

    def add(
        self,
        spots: Floats,
        names: Sequence[Any],
        colour: str,
        *,
        radii: Floats | float = RADIUS,
        origin: Floats | None = None,
        font: Mapping[str, Any] = PLAIN,
    ) -> None:
        """Name the first spots, ahead of those named before. A name leans away from the `origin`, if there is one."""
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small", "color": colour}
        style |= {"in_layout": False, **LITERAL, **font}
        angles = np.zeros(len(spots)) if origin is None else np.arctan2(*(spots - origin).T[::-1])
        radii = np.broadcast_to(radii, len(spots))
        self._named[:0] = [
            (self.ax.annotate(label_text(name), (x, y), (0, 0), textcoords="offset points", **style), angle, radius)
            for (x, y), angle, radius, name in zip(spots[:MOST_NAMES], angles, radii, names, strict=False)
        ]

    def draw(self, renderer: Any) -> None:
        point = renderer.points_to_pixels(1.0)
        marks = self.ax.transData.transform(self._marks) / point
        low, high = self.ax.bbox.get_points() / point
        boxes = np.reshape([artist.get_window_extent(renderer).get_points() for artist in self._captions], (-1, 2, 2))
        taken, halves, leaders = boxes.mean(axis=1) / point, np.ptp(boxes, axis=1) / (2 * point), []
        for text, leaning, radius in self._named:
            spot = self.ax.transData.transform(text.xy) / point
            text.set_visible(True)
            half = text.get_window_extent(renderer).size / (2 * point) + 1
            tips = spot + (radius + GAPS[:, None]) * DIRECTIONS
            centres = tips + half * np.clip(2 * DIRECTIONS, -1, 1)
            free = (centres - half >= low).all(axis=1) & (centres + half <= high).all(axis=1)
            free &= _overlaps(centres, half + WORD_GAP, taken, halves) == 0
            if not free.any() or (spot < low).any() or (spot > high).any():
                text.set_visible(False)
                continue
            near = (np.abs(marks - spot) < 2 * half + radius + GAPS[-1] + self._radii[:, None]).all(axis=1)
            covered = _overlaps(centres, half, marks[near], self._radii[near, None])
            costs = GAPS - 3 * np.cos(ANGLES - leaning) + 15 * np.sqrt(covered)
            best = int(np.argmin(np.where(free, costs, np.inf)))
            text.xyann = tuple(centres[best] - spot)
            taken, halves = np.vstack([taken, centres[best]]), np.vstack([halves, half])
            if GAPS[best] > GAPS[0]:
                leaders.append(np.array([spot, tips[best]]) * point)
        self._leaders.set(segments=leaders, figure=self.ax.figure)
        self._leaders.draw(renderer)
