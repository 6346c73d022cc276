"""Straight lines on the picture: one that sets the scale, and the caliper's."""

from collections.abc import Callable

import shapely

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.sizes import paint_length
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Point
from dermotrace.core.images import drawing
from dermotrace.core.images.ruler import Ruler

SNAP = 18
"""Screen pixels from the ruler within which a drag's end jumps to a tick."""


class ScaleTool(Tool):
    """It shows the ticks of `ruler`, and a drag's ends snap to them unless Ctrl is held.

    `dragged` gets the two ends, and the steps between ticks that they span, or 0.
    """

    label = "Set scale"
    hint = "Say how far apart the marked ticks are, or drag along a length that you know."

    def __init__(self, document: Document, dragged: Callable[[Point, Point, int], None]) -> None:
        super().__init__(document)
        self.ruler, self._dragged = Ruler(), dragged

    def release(self, gesture: Gesture) -> None:
        start, end, steps = self._line(gesture)
        if gesture.dragged and start != end:
            self._dragged(start, end, steps)

    def paint(self, pen: Pen, draft: Draft) -> None:
        if self.ruler.pitch:
            close = self.ruler.pitch * self.view.scale < 6
            ticks = shapely.MultiLineString(list(self.ruler.ticks))
            pen.line(ticks, drawing.TICKS, 1.0 if close else 2.0)
        if self.gesture:
            *ends, _ = self._line(self.gesture)
            pen.path(ends, "white")
            for end in ends:
                pen.dot(end, "white", 3)

    def _line(self, gesture: Gesture) -> tuple[Point, Point, int]:
        ruler, reach = Ruler() if gesture.cuts else self.ruler, self.in_image(SNAP)
        (start, first), (end, last) = (ruler.snapped(gesture.points[n], reach) for n in (0, -1))
        if first is None or last is None:
            return gesture.points[0], gesture.points[-1], 0
        return start, end, abs(last - first)


class Caliper(Tool):
    """Its lines stay until the image changes, and are not saved."""

    label = "Caliper"
    hint = "Drag to measure a distance. Right-click to clear the lines, and Esc to leave."

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.lines: list[tuple[Point, Point]] = []
        document.moved.connect(self.lines.clear)

    def release(self, gesture: Gesture) -> None:
        if gesture.dragged:
            self.lines.append((gesture.points[0], gesture.points[-1]))

    def right_click(self, draft: Draft, point: Point) -> None:
        self.lines.clear()

    def paint(self, pen: Pen, draft: Draft) -> None:
        drawing_now = [(self.gesture.points[0], self.gesture.points[-1])] if self.gesture else []
        for start, end in self.lines + drawing_now:
            paint_length(pen, start, end, self.document)
