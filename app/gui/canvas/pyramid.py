"""The picture on the canvas: its preview at once, and its full size when the screen needs that."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from dermotrace.app.gui.canvas.picture_layer import SHARP_ENOUGH
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.images.read import read_image
from dermotrace.core.picture import Pixels, Size
from dermotrace.core.study.reading import LoadedImage

REST_MS = 120


class Pyramid(QObject):
    """`pixels` run from small to large. `needed` gives the image's width in device pixels."""

    sharpened = Signal()

    def __init__(self, state: WindowState, needed: Callable[[], float]) -> None:
        super().__init__(state)
        self._document, self._needed = state.document, needed
        self.pixels: list[Pixels] = []
        self.image: LoadedImage | None = None
        self._asked = False
        self._lane = state.workers.lane("full size", behind=state.prefetcher.lane)
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._sharpen)
        state.document.moved.connect(self._lane.clear)

    @property
    def size(self) -> Size:
        return self.image.picture.header.size if self.image and self.image.picture else (1, 1)

    def show(self, image: LoadedImage | None) -> None:
        self.image, self._asked = image, False
        self.pixels = [image.picture.pixels] if image and image.picture else []

    def sharpen_soon(self) -> None:
        """Once the view has come to rest, so that paging through decodes nothing large."""
        self._rest.start()

    def _sharpen(self) -> None:
        image, study = self.image, self._document.study
        if self._asked or not (study and image and image.picture and image.picture.reduced):
            return
        preview, path = image.picture.pixels, study.folder / image.name
        if image is self._document.image and preview.shape[1] < SHARP_ENOUGH * self._needed():
            self._asked = True
            self._lane.submit(
                lambda: _pyramid(read_image(path).pixels, preview), partial(self._take, image)
            )

    def _take(self, image: LoadedImage, pixels: list[Pixels]) -> None:
        if image is self.image:
            self.pixels = pixels
            self.sharpened.emit()


def _pyramid(full: Pixels, preview: Pixels) -> list[Pixels]:
    """From the preview up to full size, each twice the one before."""
    levels = [full]
    while levels[0].shape[1] > 3 * preview.shape[1]:
        half = cv2.resize(levels[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        levels.insert(0, np.asarray(half))
    return [preview, *levels]
