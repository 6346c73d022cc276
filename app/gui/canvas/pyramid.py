"""The picture on the canvas: its preview at once, and its full size when the screen needs that."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from dermotrace.app.gui.canvas.painting import SHARP_ENOUGH
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.prefetch import LoadedImage
from dermotrace.core.images.read import read_image
from dermotrace.core.picture import Pixels

REST_MS = 120


class Pyramid(QObject):
    """`pixels` run from small to large. `needed` gives the image's width in device pixels."""

    sharpened = Signal()

    def __init__(self, document: Document, needed: Callable[[], float]) -> None:
        super().__init__(document)
        self._document, self._needed = document, needed
        self.pixels: list[Pixels] = []
        self.sheet: LoadedImage | None = None
        self._asked = False
        self._lane = document.workers.lane(behind=document.sheets.lane)
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._sharpen)
        document.moved.connect(self._lane.clear)

    def show(self, sheet: LoadedImage | None) -> None:
        self.sheet, self._asked = sheet, False
        self.pixels = [sheet.picture.pixels] if sheet and sheet.picture else []

    def sharpen_soon(self) -> None:
        """Once the view has come to rest, so that paging through decodes nothing large."""
        self._rest.start()

    def _sharpen(self) -> None:
        sheet, study = self.sheet, self._document.study
        if self._asked or not (study and sheet and sheet.picture and sheet.picture.reduced):
            return
        preview, path = sheet.picture.pixels, study.folder / sheet.name
        if sheet is self._document.sheet and preview.shape[1] < SHARP_ENOUGH * self._needed():
            self._asked = True
            self._lane.submit(
                lambda: _pyramid(read_image(path).pixels, preview), partial(self._take, sheet)
            )

    def _take(self, sheet: LoadedImage, pixels: list[Pixels]) -> None:
        if sheet is self.sheet:
            self.pixels = pixels
            self.sharpened.emit()


def _pyramid(full: Pixels, preview: Pixels) -> list[Pixels]:
    """From the preview up to full size, each twice the one before."""
    levels = [full]
    while levels[0].shape[1] > 3 * preview.shape[1]:
        half = cv2.resize(levels[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        levels.insert(0, np.asarray(half))
    return [preview, *levels]
