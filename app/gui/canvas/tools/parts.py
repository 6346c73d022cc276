"""Deleting one part of an outline."""

import shapely

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.gestures import GRAB
from dermotrace.core.geometry.outline import Point


class DeletePart(Tool):
    label = "Delete part"
    hint = "Click a part of the outline to delete it."

    def release(self, gesture: Gesture) -> None:
        if self._part_at(gesture.draft, gesture.points[-1]):
            self.document.apply(self.label, edits.delete_part(gesture.draft, gesture.points[-1]))

    def paint(self, pen: Pen, draft: Draft) -> None:
        if self.pointer and (part := self._part_at(draft, self.pointer)):
            pen.fill(part, "black", 0.35)

    def _part_at(self, draft: Draft, point: Point) -> shapely.Polygon | None:
        spot = shapely.Point(point)
        part = min(draft.outline.parts, key=spot.distance, default=None)
        return part if part and part.dwithin(spot, self.in_image(GRAB)) else None
