"""Small pictures for the rows that are in sight, and the outlines to draw on them."""

import io
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from dermotrace.app.gui.canvas.painting import qimage
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.read import read_preview
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.revising import Standing, standing_of
from dermotrace.core.study.study import Study

SIDE = 320
KEPT = 300


@dataclass(frozen=True)
class Sketch:
    """An image's standing and proposal, as of the revision and model named by `key`."""

    key: tuple[object, ...]
    standing: Standing
    proposal: Proposal | None
    outline: Outline | None


class Thumbnails(QObject):
    """Asking for one that is not ready gives None, and `arrived` follows."""

    arrived = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self._lane = document.workers.lane(behind=document.sheets.lane)
        self._sketching = document.workers.lane(behind=document.outliner.lane)
        self._pictures: dict[str, QImage] = {}
        self._sketches: dict[str, Sketch] = {}
        self._asked: set[object] = set()
        document.opened.connect(self._forget)

    def _forget(self) -> None:
        self.look_away()
        self._pictures, self._sketches = {}, {}

    def look_away(self) -> None:
        """Drop what was asked for rows that may have scrolled off. Painting asks again."""
        self._lane.clear()
        self._sketching.clear()
        self._asked = set()

    def picture(self, name: str) -> QImage | None:
        """A null image for a file that cannot be read."""
        if (
            name not in self._pictures
            and name not in self._asked
            and (study := self.document.study)
        ):
            self._asked.add(name)
            self._lane.submit(
                partial(_picture, study, name),
                partial(self._keep, study, self._pictures, name, name),
            )
        return self._pictures.get(name)

    def sketch(self, name: str) -> Sketch | None:
        document = self.document
        if not (study := document.study):
            return None
        work, hidden = study.work(name), document.hides(name)
        key = (name, work and work.latest, document.outliner.hash, hidden)
        if (known := self._sketches.get(name)) and known.key == key:
            return known
        if key not in self._asked:
            self._asked.add(key)
            document.outliner.warm_up()
            find = partial(self._sketch, study, name, key, hidden)
            self._sketching.submit(find, partial(self._keep, study, self._sketches, name, key))
        return None

    def _sketch(self, study: Study, name: str, key: tuple[object, ...], hidden: bool) -> Sketch:
        try:
            standing = standing_of(study.work(name))
            if standing.draft or hidden:
                return Sketch(
                    key, standing, None, standing.draft.outline if standing.draft else None
                )
            outliner = self.document.outliner
            proposal = proposal_cache.cached(study, name, outliner.hash) or proposal_cache.propose(
                study, name, outliner.wait_for_model()
            )
            return Sketch(key, standing, proposal, proposal.outline)
        except UserError:
            return Sketch(key, Standing(), None, None)

    def _keep(self, study: Study, store: dict, name: str, asked: object, value: object) -> None:
        if study is self.document.study:
            self._asked.discard(asked)
            store[name] = value
            if len(store) > KEPT:
                del store[next(iter(store))]
            self.arrived.emit()


def _picture(study: Study, name: str) -> QImage:
    key = f"thumbnail {study.file_key(name)}"
    if not (data := study.cache.get(key)):
        try:
            picture = Image.fromarray(read_preview(study.folder / name, SIDE).pixels)
        except UserError:
            return QImage()
        picture.thumbnail((SIDE, SIDE))
        picture.save(buffer := io.BytesIO(), "JPEG", quality=85)
        study.cache.put(key, data := buffer.getvalue())
    return qimage(np.asarray(Image.open(io.BytesIO(data))))
