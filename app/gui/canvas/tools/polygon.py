"""Straight edges, vertex by vertex."""

import math

import numpy as np

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.gestures import GRAB
from dermotrace.core.editing.polygon import Corner, corners
from dermotrace.core.geometry.outline import Outline, Point


class Polygon(Tool):
    label = "Polygon"
    hint = (
        "Click corners, then Enter; start with Ctrl to cut out. Drag a corner or an edge. "
        "Right-click removes a corner."
    )

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.vertices: list[Point] = []
        self._cutting = False
        self._corner: Corner | None = None
        self._handles: tuple[Outline, np.ndarray] | None = None

    @property
    def replaces_outline(self) -> bool:
        return bool(self.gesture and self.gesture.dragged and self._corner)

    def press(self, gesture: Gesture) -> None:
        self._corner = None if self.vertices else self._corner_at(gesture.draft, gesture.points[0])

    def release(self, gesture: Gesture) -> None:
        point = gesture.points[-1]
        if self._corner and gesture.dragged:
            self.document.apply("Move corner", self._corner.finish(point))
        elif len(self.vertices) > 2 and math.dist(point, self.vertices[0]) <= self.in_image(GRAB):
            self.finish()
        else:
            self._cutting = self._cutting if self.vertices else gesture.cuts
            self.vertices.append(point)

    def right_click(self, draft: Draft, point: Point) -> None:
        if self.vertices:
            self.vertices.pop()
        elif corner := self._corner_at(draft, point):
            self.document.apply("Remove corner", corner.removed())

    def finish(self) -> bool:
        vertices, self.vertices = self.vertices, []
        if len(vertices) > 2 and (draft := self.document.draft):
            self.document.apply(
                "Polygon", (edits.cut_loop if self._cutting else edits.add_loop)(draft, vertices)
            )
        return bool(vertices)

    def cancel(self) -> bool:
        vertices, self.vertices = self.vertices, []
        return super().cancel() or bool(vertices)

    def paint(self, pen: Pen, draft: Draft) -> None:
        if self.gesture and self._corner and self.replaces_outline:
            curve = self._corner.curve(self.gesture.points[-1])
            pen.line(self._corner.grip.border_with(curve), self.document.colour)
            return
        pen.path(self.vertices + ([self.pointer] if self.pointer else []), "white")
        if not self._handles or self._handles[0] is not draft.outline:
            self._handles = draft.outline, corners(draft.outline)
        for x, y in self.vertices or self._handles[1][:2000]:
            pen.dot((x, y), "white" if self.vertices else self.document.colour, 3.5)

    def _corner_at(self, draft: Draft, point: Point) -> Corner | None:
        reach = self.in_image(GRAB)
        return Corner(draft, point, reach) if draft.outline.distance(point) <= reach else None
