"""Asking the model again, closer, where the reader says that the lesion is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.editing.style import Style
from dermotrace.core.geometry.framing import Frame
from dermotrace.core.geometry.outline import Point
from dermotrace.core.picture import Pixels, Size

LOOP_CONTEXT = 1.2
"""The frame is this many times the loop, which already has some skin in it."""
LEAST_INSIDE = 0.85
"""The share of the model's outline that must lie within the loop."""
FILLS = 0.06, 0.85
"""Filling less of the loop, it found a detail. Filling more, the loop itself was the outline."""
CLICK_FRAMES = 0.75, 0.4, 0.2
"""The sides of the crops that are tried round a click, as shares of the picture."""
ALIKE = 0.7
"""The Jaccard index above which an outline is the rejected one again."""
CUT_OFF = 0.1
"""An outline with this share of its border on the frame's edge is only a piece of something."""


@dataclass(frozen=True, eq=False)
class CloserLook:
    """Runs the model on crops of one image.

    `pixels` may be a reduced copy. Points and shapes are in the pixels of the full `size`.
    """

    propose: Callable[[Pixels], Proposal]
    pixels: Pixels
    size: Size
    style: Style

    def within(self, loop: Geometry) -> Geometry | None:
        """The lesion inside a rough loop, or None if the loop is the better outline."""
        frame = Frame.around(loop.bounds, self.size, LOOP_CONTEXT, closest=0.02)
        proposal, window = self._look(frame)
        parts = shapely.get_parts(self._in_image(proposal, window))
        inside = [part for part in parts if (part & loop).area >= LEAST_INSIDE * part.area]
        found = shapely.MultiPolygon(inside)
        return found if FILLS[0] < found.area / loop.area < FILLS[1] else None

    def at(self, point: Point, rejected: Geometry | None = None) -> Geometry | None:
        """The lesion that was clicked on, from the view in which the model is surest of one.

        What is much like the outline that the reader has `rejected` is only a last resort.
        """
        spot, found = shapely.Point(point), []
        picture_edge = shapely.box(0, 0, *self.size).exterior.buffer(1)
        for side in CLICK_FRAMES:
            proposal, window = self._look(Frame.around(spot.bounds, self.size, 1, side))
            proposal = _only_near(proposal, (point - window[0]) / (window[1] - window[0]))
            shape = self._in_image(proposal, window)
            frame_edge = shapely.box(*window.ravel()).exterior - picture_edge
            whole = (frame_edge & shape.buffer(0.01)).length < CUT_OFF * shape.length
            if whole and shape.dwithin(spot, 0.3 * np.sqrt(shape.area / np.pi)):
                again = rejected and (shape & rejected).area > ALIKE * (shape | rejected).area
                found.append((proposal.confidence * (0.4 if again else 1), shape))
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def _look(self, frame: Frame) -> tuple[Proposal, np.ndarray]:
        """The proposal for a frame, and the frame's two corners in the image."""
        rows, columns = frame.slices(self.pixels.shape)
        scale = np.divide(self.size, self.pixels.shape[1::-1])
        window = np.array([(columns.start, rows.start), (columns.stop, rows.stop)]) * scale
        return self.propose(self.pixels[rows, columns]), window

    def _in_image(self, proposal: Proposal, window: np.ndarray) -> Geometry:
        scale = (window[1] - window[0]) / proposal.size
        shape = self.style.apply(proposal).outline.shape
        return shapely.transform(shape, lambda points: window[0] + points * scale)


def _only_near(proposal: Proposal, place: np.ndarray) -> Proposal:
    """With only the part that is nearest to a place, given as shares of its width and height."""
    logits = proposal.logits
    labels = cv2.connectedComponents((logits > 0).view(np.uint8))[1]
    rows, columns = np.nonzero(labels)
    if not rows.size:
        return proposal
    x, y = place * logits.shape[::-1]
    nearest = np.hypot(columns - x, rows - y).argmin()
    others = (labels > 0) & (labels != labels[rows[nearest], columns[nearest]])
    return replace(proposal, logits=np.where(others, logits.min(), logits))
