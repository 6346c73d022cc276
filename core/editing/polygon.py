"""The outline as a polygon whose vertices can be moved, added and removed."""

import math

import numpy as np
import shapely

from dermotrace.core.editing.draft import ON_BORDER, Draft
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.geometry.rings import Grip

FEW = 60
"""A ring with no more vertices than this gets a handle on each."""
COARSENESS = 0.012
"""How far the lines between handles may stray from any other ring, in radii of the lesion."""


def corners(outline: Outline) -> np.ndarray:
    """The handles to show, N×2: all vertices of a simple ring, and the main ones of a curve."""
    rings = shapely.get_rings(shapely.get_parts(outline.shape))
    return np.vstack([*(_handles(ring, outline) for ring in rings), np.empty((0, 2))])


class Corner:
    """The handle within `snap` of a point, or else a new one on the nearest edge."""

    def __init__(self, draft: Draft, point: Point, snap: float) -> None:
        self.draft, self.grip = draft, Grip(draft.outline, point)
        ring = self.grip.ring
        handles = _handles(shapely.LinearRing(ring.points), draft.outline)
        distances = np.linalg.norm(handles - point, axis=1)
        if distances.min() <= snap:
            handles = np.delete(handles, distances.argmin(), axis=0)
        # A border point between two handles is a correction, so the new edges stop there.
        line = shapely.LineString(ring.points)
        pins = [p.at for p in draft.points if line.dwithin(shapely.Point(p.at), ON_BORDER)]
        stops = [*map(tuple, handles), *(p for p in pins if math.dist(p, point) > snap)]
        ahead = (np.array([ring.locate(stop) for stop in stops]) - self.grip.place) % ring.length
        self._rest = ring.stretch(self.grip.place + ahead.min(), self.grip.place + ahead.max())

    def curve(self, to: Point) -> np.ndarray:
        return np.vstack([self._rest, self.draft.outline.clamp(to)])

    def finish(self, to: Point) -> Draft:
        return self.draft.reshaped(self.grip.replaced(self.curve(to)), by_hand=True)

    def removed(self) -> Draft:
        return self.draft.reshaped(self.grip.replaced(self._rest), by_hand=True)


def _handles(ring: shapely.LinearRing, outline: Outline) -> np.ndarray:
    tolerance = 1e-6 if shapely.get_num_points(ring) <= FEW else COARSENESS * outline.radius
    return np.asarray(shapely.get_coordinates(ring.simplify(tolerance))[:-1])
