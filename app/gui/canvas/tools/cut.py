"""Cutting a piece out of the outline with a loop."""

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing import edits, gestures
from dermotrace.core.editing.draft import Draft

CUT_COLOUR = "#FF9F80"


class Cut(Tool):
    label = "Cut out"
    hint = "Draw a loop round what does not belong."

    def release(self, gesture: Gesture) -> None:
        if gesture.dragged:
            cut_out(self.document, gesture)

    def paint(self, pen: Pen, draft: Draft) -> None:
        if self.gesture:
            pen.path(self.gesture.points, CUT_COLOUR)


def cut_out(document: Document, gesture: Gesture) -> None:
    """Take away what the gesture went round. A mere line would leave a slit, so it is refused."""
    if gestures.goes_round(gesture.points):
        document.apply(Cut.label, edits.cut_loop(gesture.draft, gesture.points))
    else:
        document.notice.emit("Nothing was cut. Draw a loop round what does not belong.")
