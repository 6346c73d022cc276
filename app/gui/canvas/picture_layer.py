"""The picture as the canvas shows it, in the screen's own pixels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QRegion
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.canvas.painting import BACKDROP
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.state.view_options import Look
from dermotrace.core.picture import Pixels, Size

SHARP_ENOUGH = 0.9
"""A picture may have this share of the pixels that the screen has for it."""


class PictureLayer:
    """It resamples only what has changed: nothing after an edit, and the edges after a pan."""

    def __init__(self) -> None:
        self._image, self._spare = QImage(), QImage()
        self._source: Pixels | None = None
        self._settings: object = None
        self._corner = np.zeros(2)

    def shows(self, pixels: Pixels) -> bool:
        return pixels is self._source

    def render(
        self, levels: Sequence[Pixels], size: Size, view: Viewport, canvas: QWidget, look: Look
    ) -> QImage:
        """The picture, from the smallest of `levels` that is sharp enough.

        The result is in device pixels, and is valid until the next call.
        """
        ratio = canvas.devicePixelRatioF()
        view = view.on_screen(ratio)
        screen = QSize(math.ceil(canvas.width() * ratio), math.ceil(canvas.height() * ratio))
        needed = SHARP_ENOUGH * size[0] * view.scale
        source = next((level for level in levels if level.shape[1] >= needed), levels[-1])
        settings = view.scale, screen, look.brightness, look.contrast
        corner = np.array([view.x, view.y])
        shift = corner - self._corner
        stale = QRegion(0, 0, screen.width(), screen.height())
        is_whole_pixels = np.abs(shift - shift.round()).max() < 1e-3
        if source is self._source and settings == self._settings and is_whole_pixels:
            if not shift.round().any():
                return self._image
            stale -= self._scroll(*shift.round().astype(int).tolist())
        self._image = blank(self._image, screen)
        self._source, self._settings, self._corner = source, settings, corner
        step = np.multiply(size, view.scale) / source.shape[1::-1]
        self._fill(stale, source, step, look.tone)
        return self._image

    def _scroll(self, x: int, y: int) -> QRect:
        """Move what has been rendered. Returns where that lies now."""
        self._image, self._spare = blank(self._spare, self._image.size()), self._image
        with QPainter(self._image) as painter:
            painter.drawImage(x, y, self._spare)
        return self._image.rect().translated(x, y)

    def _fill(
        self, region: QRegion, source: Pixels, step: np.ndarray, tone: np.ndarray | None
    ) -> None:
        """`step` is the width and height of one of the source's pixels on the screen."""
        ends = np.array([self._corner, self._corner + step * source.shape[1::-1]])
        (left, top), (right, bottom) = np.floor(ends + 0.5).astype(int).tolist()
        covered = QRect(left, top, right - left, bottom - top) & self._image.rect()
        with QPainter(self._image) as painter:
            painter.setClipRegion(region - covered)
            painter.fillRect(self._image.rect(), QColor(BACKDROP, BACKDROP, BACKDROP))
        shape = self._image.height(), self._image.width(), 4
        target = np.frombuffer(self._image.bits(), np.uint8).reshape(shape)
        for part in region & covered:  # type: ignore[attr-defined]
            left, top, width, height = part.x(), part.y(), part.width(), part.height()
            matrix = np.column_stack([np.diag(step), self._corner - (left, top) + step / 2 - 0.5])
            pixels = cv2.warpAffine(
                source, matrix, (width, height), None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
            )
            pixels = pixels if tone is None else cv2.LUT(pixels, tone)
            place = target[top : top + height, left : left + width]
            cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA, dst=place)


def blank(old: QImage, size: QSize) -> QImage:
    """An image to paint over: `old` if it has the size, as fresh memory is slow to touch."""
    return old if old.size() == size else QImage(size, QImage.Format.Format_RGB32)
