"""Setting the scale from the dermatoscope's ruler."""

from collections.abc import Callable

import numpy as np

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Scale


class Ruler(Tool):
    label = "Set scale"
    hint = "Drag along the dermatoscope's ruler, then type that length in millimetres."

    def __init__(self, document: Document, ask_length: Callable[[], float | None]) -> None:
        super().__init__(document)
        self._ask_length = ask_length

    def release(self, gesture: Gesture) -> None:
        image, line = self.document.image, np.subtract(gesture.points[-1], gesture.points[0])
        if not (gesture.dragged and line.any() and image and image.picture):
            return
        # A DICOM file's pixels may not be square, and then their proportions still hold.
        proportions = np.array(image.picture.header.spacing or (1.0, 1.0))
        if (millimetres := self._ask_length()) and self.document.image is image:
            x, y = (proportions * millimetres / np.hypot(*(line * proportions))).tolist()
            self.document.add(Scale(spacing=(x, y), source="ruler"))

    def paint(self, pen: Pen, draft: Draft) -> None:
        if self.gesture:
            ends = [self.gesture.points[0], self.gesture.points[-1]]
            pen.path(ends, "white")
            for end in ends:
                pen.dot(end, "white", 3)
