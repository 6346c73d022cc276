"""Dragging a stretch of the outline."""

import numpy as np
import shapely

from dermotrace.core.editing.draft import Draft, lie_on
from dermotrace.core.geometry.outline import Point
from dermotrace.core.geometry.rings import Grip, bump

STEPS_PER_REACH = 16
TOUCHED = 0.25
"""A border point within this share of the reach is dragged away. Farther ones stay put."""


class Pull:
    """One drag: the place grabbed follows the pointer, and `reach` to each side follows smoothly.

    A long drag takes in more of the outline so as to leave no spike, but never a border point,
    nor a held stretch beyond the reach, nor the far half, which would follow it into the lesion.
    """

    def __init__(self, draft: Draft, grab: Point, reach: float) -> None:
        self.draft, self.grip = draft, Grip(draft.outline, grab)
        ring, place = self.grip.ring, self.grip.place
        half = ring.length / 2
        self.reach = min(reach, half)

        def offsets(distances: np.ndarray) -> np.ndarray:
            return (distances - place + half) % ring.length - half

        def offsets_of(points: np.ndarray) -> np.ndarray:
            line = shapely.LineString(ring.points)
            return offsets(line.project(shapely.points(points[lie_on(line, points)])))

        pins = offsets_of(np.array([p.at for p in draft.points]).reshape(-1, 2))
        pins = pins[np.abs(pins) > TOUCHED * self.reach]
        extra = np.arange(-half, half, max(self.reach / STEPS_PER_REACH, half / 1000))
        every = np.concatenate(
            [offsets(ring.along[:-1]), extra, pins, [0, -self.reach, self.reach]]
        )
        self.offsets = np.unique(every[every < half])
        self.points = ring.at(place + self.offsets)
        self.grabbed = ring.at(np.array([place]))[0]
        held = lie_on(draft.held, self.points) & (np.abs(self.offsets) >= self.reach)
        stops = np.concatenate([pins, self.offsets[held], [-half, half]])
        self.room = -stops[stops < 0].max(), stops[stops > 0].min()

    def weights(self, distance: float) -> np.ndarray:
        """How much of the drag each vertex follows, from 0 to 1."""
        spread = max(self.reach, min(1.5 * distance, self.grip.ring.length / 4))
        behind, ahead = np.minimum(spread, self.room)
        return bump(np.abs(self.offsets) / np.where(self.offsets < 0, behind, ahead))

    def curve(self, to: Point) -> np.ndarray:
        """The ring's vertices with the pointer at `to`: quick enough for every frame."""
        shift = np.subtract(self.draft.outline.clamp(to), self.grabbed)
        return self.points + self.weights(float(np.linalg.norm(shift)))[:, None] * shift

    def finish(self, to: Point) -> Draft:
        """The draft with the drag ended at `to`."""
        return self.draft.reshaped(self.grip.replaced(self.curve(to)), by_hand=True)
