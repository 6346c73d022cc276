"""What the canvas expects of a tool."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.gestures import WOBBLE
from dermotrace.core.geometry.outline import Point

CUT_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
"""Alt alone would not do, as many window managers keep an Alt-drag for themselves."""


@dataclass
class Gesture:
    """From press to release, in image coordinates. `draft` is what it began on.

    `cuts` is set by the right button, Ctrl, Alt or a pen's eraser end, and `snaps` by Shift.
    """

    draft: Draft
    points: list[Point]
    cuts: bool = False
    snaps: bool = False
    right: bool = False
    dragged: bool = False


class Tool:
    """One way of using the pointer. Subclasses fill in `press`, `move`, `release` and `paint`.

    `size` is in screen pixels, so that a tool feels the same at any zoom. `right_drags` says that
    a drag with the right button is a gesture that cuts.
    """

    label = hint = ""
    size = 0.0
    right_drags = False

    def __init__(self, document: Document) -> None:
        self.document = document
        self.view = Viewport()
        self.pointer: Point | None = None
        self.gesture: Gesture | None = None
        self.preview: Draft | None = None

    @property
    def replaces_outline(self) -> bool:
        """Whether `paint` is drawing the outline itself just now."""
        return False

    def in_image(self, screen_pixels: float) -> float:
        """A length on the screen, in the image's pixels."""
        return screen_pixels / self.view.scale

    def resize(self, factor: float) -> None:
        self.size = float(np.clip(self.size * factor, 3, 500)) if self.size else 0.0

    def begin(self, gesture: Gesture) -> None:
        self.gesture, self.pointer = gesture, gesture.points[0]
        self.press(gesture)

    def point_at(self, point: Point) -> None:
        self.pointer = point
        if (gesture := self.gesture) and point != gesture.points[-1]:
            gesture.points.append(point)
            gesture.dragged |= math.dist(point, gesture.points[0]) > self.in_image(WOBBLE)
            self.move(gesture)

    def end(self) -> None:
        if gesture := self.gesture:
            self.gesture = self.preview = None
            if gesture.right and not gesture.dragged:
                self.right_click(gesture.draft, gesture.points[0])
            else:
                self.release(gesture)

    def cancel(self) -> bool:
        """Drop whatever is under way. Returns whether there was anything."""
        busy, self.gesture, self.preview = self.gesture is not None, None, None
        return busy

    def finish(self) -> bool:
        """Complete a shape that takes several clicks. Returns whether there was one."""
        return False

    def press(self, gesture: Gesture) -> None: ...

    def move(self, gesture: Gesture) -> None: ...

    def release(self, gesture: Gesture) -> None: ...

    def right_click(self, draft: Draft, point: Point) -> None: ...

    def paint(self, pen: Pen, draft: Draft) -> None: ...
