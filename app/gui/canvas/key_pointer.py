"""The keyboard in the mouse's place, so that every tool works without one."""

from typing import Protocol

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QKeyEvent

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.tool import CUT_KEYS, Gesture, Tool
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.view_options import ViewOptions

Key, Modifier = Qt.Key, Qt.KeyboardModifier
ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
BUTTON, OTHER_BUTTON = Key.Key_K, Key.Key_Backspace
STEP, HELD_STEP, EDGE = 3, 12, 16
"""Screen pixels: for a tap, for each repeat of a held key, and from the edge at which it pans."""


class Surface(Protocol):
    """What the pointer needs of the canvas."""

    document: Document
    options: ViewOptions
    tool: Tool
    view: Viewport

    def rect(self) -> QRect: ...

    def pan(self, by: QPointF) -> None: ...

    def update(self) -> None: ...


class KeyPointer:
    """`at` is its place on the canvas, or None while the mouse is in use."""

    def __init__(self, canvas: Surface) -> None:
        self._canvas = canvas
        self.at: QPointF | None = None
        self._held = False

    def wants(self, event: QKeyEvent) -> bool:
        """During a drag the plain arrows move it too, rather than going to another image."""
        if event.key() in ARROWS:
            return self._held or bool(event.modifiers() & Modifier.ShiftModifier)
        return event.key() in (BUTTON, OTHER_BUTTON)

    def press(self, event: QKeyEvent) -> None:
        canvas, tool = self._canvas, self._canvas.tool
        if not (draft := canvas.document.draft):
            return
        if self.at is None or canvas.options.look.hidden:  # never a click at an unseen place
            canvas.options.set("hidden", False)
            self._move_to(self.at or self._start())
        elif direction := ARROWS.get(Key(event.key())):
            step = HELD_STEP if event.isAutoRepeat() else STEP
            self._move_to(self.at + QPointF(*direction) * step)
        elif not (event.isAutoRepeat() or tool.gesture):
            point = canvas.view.to_image(self.at)
            if event.key() == OTHER_BUTTON:
                tool.right_click(draft, point)
            else:
                self._held = True
                tool.begin(Gesture(draft, [point], bool(event.modifiers() & CUT_KEYS)))
        canvas.update()

    def release(self, event: QKeyEvent) -> None:
        if event.key() == BUTTON and self._held and not event.isAutoRepeat():
            self._held = False
            self._canvas.tool.end()
            self._canvas.update()

    def put_away(self) -> None:
        if self._held:
            self._canvas.tool.cancel()
        self.at, self._held = None, False

    def paint(self, pen: Pen) -> None:
        if self.at is not None:
            for x, y in ARROWS.values():
                ends = (self.at + QPointF(x, y) * reach for reach in (4, 14))
                pen.path([pen.view.to_image(end) for end in ends], "white")

    def _start(self) -> QPointF:
        canvas = self._canvas
        if canvas.tool.pointer:
            return canvas.view.to_canvas(canvas.tool.pointer)
        return QRectF(canvas.rect()).center()

    def _move_to(self, wanted: QPointF) -> None:
        canvas = self._canvas
        room = QRectF(canvas.rect()).adjusted(EDGE, EDGE, -EDGE, -EDGE)
        self.at = QPointF(
            min(max(wanted.x(), room.left()), room.right()),
            min(max(wanted.y(), room.top()), room.bottom()),
        )
        if self.at != wanted:
            canvas.pan(self.at - wanted)
        canvas.tool.point_at(canvas.view.to_image(self.at))
