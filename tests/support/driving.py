"""A reader's hands: real mouse and key events on the real window."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

LEFT, RIGHT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
ALT, PLAIN = Qt.KeyboardModifier.AltModifier, Qt.KeyboardModifier.NoModifier


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "waited in vain"
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.001)


def arc(x, y, radius, start=0, end=360, count=40):
    angles = np.radians(np.linspace(start, end, count))
    return list(zip(x + radius * np.cos(angles), y + radius * np.sin(angles), strict=True))


class Hands:
    def __init__(self, window):
        self.window, self.canvas, self.document = window, window.canvas, window.document

    @property
    def outline(self):
        return self.document.draft.outline

    @property
    def messages(self):
        return " ".join(banner.words.text() for banner in self.window.banners.shown.values())

    def settle(self):
        """Until every lane rests and everything has been painted."""
        for _ in range(2):
            wait_until(lambda: not self.window.workers.busy)
            for tiles in (self.window.images.tiles, self.window.contact_sheet.tiles):
                tiles.repaint_tiles()
            QApplication.processEvents()

    def key(self, keys):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))
        self.settle()

    def command(self, name):
        assert self.window.commands[name].isEnabled()
        self.window.commands[name].trigger()
        self.settle()

    def push(self, text, within=None):
        buttons = (within or self.window).findChildren(QPushButton)
        (found,) = (b for b in buttons if b.text().startswith(text) and b.isVisible())
        assert found.isEnabled()
        QTest.mouseClick(found, LEFT)
        self.settle()

    def mouse(self, kind, point, button=LEFT, modifier=PLAIN):
        """`kind` is Press, Move or Release, and `point` is in the image's pixels."""
        at = self.canvas.view.to_canvas(point)
        types = {"Press": "MouseButtonPress", "Move": "MouseMove", "Release": "MouseButtonRelease"}
        cause, held = NONE if kind == "Move" else button, NONE if kind == "Release" else button
        event = QMouseEvent(
            QEvent.Type[types[kind]],
            at,
            QPointF(self.canvas.mapToGlobal(at)),
            cause,
            held,
            modifier,
        )
        QApplication.sendEvent(self.canvas, event)
        QApplication.processEvents()

    def stroke(self, points, button=LEFT, modifier=PLAIN, release=True):
        self.mouse("Move", points[0], NONE)
        self.mouse("Press", points[0], button, modifier)
        for point in points[1:]:
            self.mouse("Move", point, button, modifier)
        if release:
            self.mouse("Release", points[-1], button, modifier)
            self.settle()

    def click(self, point, **how):
        self.stroke([point], **how)

    def drag(self, start, end, **how):
        self.stroke([tuple(p) for p in np.linspace(start, end, 8)], **how)
