"""Small pictures for the rows that are in sight, and the outlines to draw on them."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.app.gui.common.workers import Lane, Workers
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.app.gui.state.prefetch import traced
from dermotrace.core.editing.style import Style
from dermotrace.core.errors import UserError
from dermotrace.core.images.read import read_preview
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reading import LoadedImage, load_image
from dermotrace.core.study.study import Study

SIDE = 320
KEPT = 300


@dataclass(frozen=True)
class Request:
    """Which work to load for a tile. `propose` is false while blind reading hides proposals."""

    study: Study
    name: str
    file_key: str
    model: str
    colleague: str
    propose: bool
    style: Style


class Thumbnails(QObject):
    """Asking for one that is not ready gives None, and `arrived` follows."""

    arrived = Signal()

    def __init__(
        self, document: Document, workers: Workers, model: ModelLoader, behind: Lane
    ) -> None:
        super().__init__(document)
        self.document, self._model = document, model
        self._lane = workers.lane("thumbnails", behind)
        self._outlining = workers.lane("tile outlines", behind=model.lane)
        self._pictures: dict[str, tuple[str, QImage]] = {}
        self._images: dict[Request, LoadedImage] = {}
        self._asked: set[str | Request] = set()
        document.opened.connect(self._forget)

    def look_away(self) -> None:
        """Drop what was asked for rows that may have scrolled off. Painting asks again."""
        self._lane.clear()
        self._outlining.clear()
        self._asked = set()

    def picture(self, name: str) -> QImage | None:
        """A null image for a file that cannot be read. It follows the last look at the file."""
        if not (study := self.document.study):
            return None
        if (known := self._pictures.get(name)) and known[0] == study.last_file_key(name):
            return known[1]
        if name not in self._asked:
            self._asked.add(name)
            keep = partial(self._keep, study, self._pictures, name)
            self._lane.submit(partial(_picture, study, name), keep)
        return None

    def image(self, name: str) -> LoadedImage | None:
        """The image's work and proposal as they are now, without its pixels."""
        if not (session := self.document.session):
            return None
        study = session.study
        style, propose = replace(session.style, examples=()), not session.hides_proposal(name)
        file_key = study.last_file_key(name)
        request = Request(study, name, file_key, session.model, session.reviewing, propose, style)
        if (known := self._images.get(request)) and (known.error or session.is_current(known)):
            return known
        if request not in self._asked:
            self._asked.add(request)
            self._model.warm_up()
            keep = partial(self._keep, study, self._images, request)
            self._outlining.submit(partial(_outlined, request, self._model), keep)
        return None

    def _forget(self) -> None:
        self.look_away()
        self._pictures, self._images = {}, {}

    def _keep(self, study: Study, store: dict, asked: str | Request, value: object) -> None:
        if study is self.document.study:
            self._asked.discard(asked)
            store[asked] = value
            if len(store) > KEPT:
                del store[next(iter(store))]
            self.arrived.emit()


def _outlined(request: Request, model: ModelLoader) -> LoadedImage:
    study, name = request.study, request.name
    image = load_image(study, name, request.model, request.colleague, pixels=False)
    if request.propose and not (image.error or image.standing.draft):
        with suppress(UserError):
            proposal = image.proposal or proposal_cache.propose(study, name, model.wait_for_model())
            image.proposal = traced(proposal, request.style)
    return image


def _picture(study: Study, name: str) -> tuple[str, QImage]:
    """With the key of the file that it shows."""
    file_key = study.file_key(name)
    key = f"thumbnail {file_key}"
    if not (data := study.cache.get(key)):
        try:
            picture = Image.fromarray(read_preview(study.folder / name, SIDE).pixels)
        except UserError:
            return file_key, QImage()
        picture.thumbnail((SIDE, SIDE))
        picture.save(buffer := io.BytesIO(), "JPEG", quality=85)
        study.cache.put(key, data := buffer.getvalue())
    return file_key, qimage(np.asarray(Image.open(io.BytesIO(data))))
