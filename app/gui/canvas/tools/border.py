"""The default tool, which needs no modes: it reads from the gesture what is meant."""

import math

import numpy as np
import shapely

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import GRAB, Gesture, Tool
from dermotrace.core.editing import border_points, edits
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.drag import Pull
from dermotrace.core.geometry.outline import Point, enclosed
from dermotrace.core.geometry.rings import Grip
from dermotrace.core.images import drawing


class Border(Tool):
    label = "Border"
    hint = (
        "Click where the border should be, drag the outline, or draw a new stretch. A loop adds; "
        "with Alt it cuts."
    )
    size = 70.0

    _held_point: int | None = None
    _pull: Pull | None = None
    _drawing = False

    @property
    def replaces_outline(self) -> bool:
        return bool(self.gesture and self.gesture.dragged and self._pull and not self._drawing)

    def press(self, gesture: Gesture) -> None:
        draft, start = gesture.draft, gesture.points[0]
        self._held_point = self._point_at(draft, start)
        on_outline = self._held_point is None and not gesture.alt and self._is_on(draft, start)
        self._pull = Pull(draft, start, self.in_image(self.size)) if on_outline else None
        self._drawing = self._held_point is None and not on_outline

    def move(self, gesture: Gesture) -> None:
        if self._held_point is not None and gesture.dragged:
            self.preview = self._point_moved(gesture, self._held_point)
        elif self._pull and not self._drawing:
            self._drawing = self._has_become_a_stroke(gesture)

    def release(self, gesture: Gesture) -> None:
        document, draft, points = self.document, gesture.draft, gesture.points
        if self._held_point is not None:
            if gesture.dragged:
                document.apply("Move point", self._point_moved(gesture, self._held_point))
            elif gesture.alt:
                self.right_click(draft, points[0])
        elif not gesture.dragged:
            document.apply("Border point", border_points.click(draft, points[0], document.guide))
        elif self._pull and not self._drawing:
            document.apply("Drag", self._pull.finish(points[-1]))
        elif gesture.alt:
            document.apply("Cut out", edits.cut_loop(draft, points))
        elif self._is_loop(gesture):
            document.apply("Loop", edits.add_loop(draft, points))
        else:
            document.apply("Stroke", edits.redraw(draft, points))

    def right_click(self, draft: Draft, point: Point) -> None:
        if (index := self._point_at(draft, point)) is not None:
            self.document.apply(
                "Remove point", border_points.remove_point(draft, index, self.document.guide)
            )

    def paint(self, pen: Pen, draft: Draft) -> None:
        if (gesture := self.gesture) and self._pull and self.replaces_outline:
            curve = self._pull.curve(gesture.points[-1])
            pen.line(self._pull.grip.border_with(curve), drawing.OUTLINE)
            for point in draft.points:
                pen.dot(point.at, "white")
        elif gesture and self._drawing:
            pen.path(gesture.points, "white")
        elif self.pointer and not gesture:
            if (index := self._point_at(draft, self.pointer)) is not None:
                pen.dot(draft.points[index].at, "white", 6.5)
            elif self._is_on(draft, self.pointer):
                grip = Grip(draft.outline, self.pointer)
                reach = min(self.in_image(self.size), 0.499 * grip.ring.length)
                pen.path(grip.ring.stretch(grip.place - reach, grip.place + reach), "white", 2.6)

    def _point_moved(self, gesture: Gesture, index: int) -> Draft:
        return border_points.move_point(
            gesture.draft, index, gesture.points[-1], self.document.guide
        )

    def _point_at(self, draft: Draft, point: Point) -> int | None:
        distances = [math.dist(other.at, point) for other in draft.points]
        return (
            int(np.argmin(distances))
            if distances and min(distances) <= self.in_image(GRAB)
            else None
        )

    def _is_on(self, draft: Draft, point: Point) -> bool:
        return draft.outline.distance(point) <= self.in_image(GRAB)

    def _has_become_a_stroke(self, gesture: Gesture) -> bool:
        """A drag leads away from the outline. A stroke runs along it, or returns elsewhere."""
        outline, here = gesture.draft.outline, gesture.points[-1]
        along = math.dist(outline.nearest(here), gesture.points[0])
        sideways = along > self.in_image(4 * GRAB) and along > 2 * outline.distance(here)
        if not sideways or self._is_on(gesture.draft, here):
            return bool(sideways)
        # A straight pull deep into a lesion also comes near other stretches of its outline.
        return bool(
            shapely.LineString(gesture.points).length > 1.15 * math.dist(here, gesture.points[0])
        )

    def _is_loop(self, gesture: Gesture) -> bool:
        line = shapely.LineString(gesture.points)
        gap = math.dist(gesture.points[-1], gesture.points[0])
        ends_on_outline = all(self._is_on(gesture.draft, gesture.points[end]) for end in (0, -1))
        closed = gap < (self.in_image(2 * GRAB) if ends_on_outline else 0.25 * line.length)
        return bool(closed and enclosed(gesture.points).area > 0.005 * line.length**2)
