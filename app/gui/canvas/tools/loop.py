"""The loop, for a label of many small patches."""

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.cut import CUT_COLOUR, cut_out
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft

DOT = 5
"""The radius, in screen pixels, of the patch that a click adds."""


class Loop(Tool):
    """Unlike `Border`, it never takes a path near another patch for a correction of that one."""

    label = "Loop"
    hint = "Draw round each patch, or click a tiny one. A right-button loop cuts."
    right_drags = True

    def release(self, gesture: Gesture) -> None:
        draft, path = gesture.draft, gesture.points
        if not gesture.dragged:
            edit = edits.erase if gesture.cuts else edits.paint
            self.document.apply("Dot", edit(draft, path[:1], self.in_image(DOT)))
        elif gesture.cuts:
            cut_out(self.document, gesture)
        else:
            self.document.apply(self.label, edits.add_loop(draft, path))

    def paint(self, pen: Pen, draft: Draft) -> None:
        if gesture := self.gesture:
            pen.path(gesture.points, CUT_COLOUR if gesture.cuts else "white")
