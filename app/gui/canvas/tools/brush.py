"""The brush and the eraser."""

from PySide6.QtGui import QColor

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft


class Brush(Tool):
    label = "Brush"
    hint = "Drag to add to the outline. The right button erases. [ and ] change the size."
    size = 18.0
    right_drags = True
    erases = False

    def release(self, gesture: Gesture) -> None:
        label, edit = (
            ("Eraser", edits.erase) if self._is_erasing(gesture) else ("Brush", edits.paint)
        )
        self.document.apply(label, edit(gesture.draft, gesture.points, self.in_image(self.size)))

    def paint(self, pen: Pen, draft: Draft) -> None:
        if gesture := self.gesture:
            colour = QColor("black" if self._is_erasing(gesture) else self.document.colour)
            colour.setAlpha(100)
            pen.track(gesture.points, colour, self.size)
        if self.pointer:
            pen.circle(self.pointer, self.size, "white")

    def _is_erasing(self, gesture: Gesture) -> bool:
        return self.erases or gesture.cuts


class Eraser(Brush):
    label = "Eraser"
    hint = "Drag to take away from the outline. [ and ] change the size."
    erases = True
