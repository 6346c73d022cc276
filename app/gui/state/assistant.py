"""The edits that take a moment, as they need the model or the picture at full size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from shapely import Geometry

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.core.editing import border_points, edits
from dermotrace.core.editing.closer_look import CloserLook
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.snap import snap
from dermotrace.core.editing.style import Style
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Point
from dermotrace.core.images.read import read_image, read_preview
from dermotrace.core.picture import Picture
from dermotrace.core.storage.history import BY_COLOUR, SNAP

CLOSER = "Closer look"
CLOSER_SIDE = 2000
"""Pixels across a copy in which even a small spot fills the network's input."""
NO_EDGE = "Nothing moved: there is no clear edge of pigment near the outline, or it is on it."


class Assistant(QObject):
    """Each result is one step of undo. It is dropped if the reader has done anything meanwhile."""

    def __init__(self, document: Document, workers: Workers, model: ModelLoader) -> None:
        super().__init__(document)
        self.document, self._model = document, model
        self.lane = workers.lane("assistant")

    def snap(self, stretch: Geometry | None = None) -> None:
        """Move the border, or one stretch of it, to the edge of the pigment."""

        def work(path: Path, draft: Draft) -> Draft:
            return snap(draft, _checked(read_image(path), draft, path).pixels, stretch)

        self._run(SNAP, work, lambda: self.document.notice.emit(NO_EDGE))

    def look_within(self, loop: Geometry) -> None:
        """Where the model may help, have it outline the lesion inside the loop just drawn."""

        def find(look: CloserLook, draft: Draft) -> Draft:
            found = look.within(loop)
            return edits.with_found(draft, found, instead_of=loop) if found else draft

        self._look(find, lambda: None)

    def outline_at(self, point: Point) -> None:
        """Start an outline from one click: by the model where it may help, or else by colour."""
        cleared = self.document.proposed

        def find(look: CloserLook, draft: Draft) -> Draft:
            found = look.at(draft.outline.clamp(point), cleared.shape if cleared else None)
            return edits.with_found(draft, found) if found else draft

        def by_colour() -> None:
            if draft := self.document.draft:
                self.document.apply(
                    BY_COLOUR, border_points.click(draft, point, self.document.guide)
                )

        self._look(find, by_colour)

    def _look(
        self, find: Callable[[CloserLook, Draft], Draft], otherwise: Callable[[], None]
    ) -> None:
        session = self.document.session
        if not session or self.document.guide.logits is None:  # as in blind reading
            otherwise()
            return
        self._model.warm_up()
        self._run(CLOSER, partial(_look_closer, find, self._model, session.style), otherwise)

    def _run(
        self, label: str, work: Callable[[Path, Draft], Draft], otherwise: Callable[[], None]
    ) -> None:
        """`otherwise` is called if the work changes nothing."""
        document = self.document
        if not ((image := document.image) and (draft := document.draft) and document.study):
            return
        asked = image, image.revision, draft, document.blind

        def arrive(result: Draft) -> None:
            if (document.image, image.revision, document.draft, document.blind) != asked:
                return
            if result == draft:
                otherwise()
            else:
                document.apply(label, result)

        self.lane.submit(partial(work, document.study.folder / image.name, draft), arrive, key=self)


def _look_closer(
    find: Callable[[CloserLook, Draft], Draft],
    model: ModelLoader,
    style: Style,
    path: Path,
    draft: Draft,
) -> Draft:
    pixels = _checked(read_preview(path, CLOSER_SIDE), draft, path).pixels
    return find(
        CloserLook(model.wait_for_model().propose, pixels, draft.outline.size, style), draft
    )


def _checked(picture: Picture, draft: Draft, path: Path) -> Picture:
    if picture.header.size != draft.outline.size:
        raise UserError(f"{path.name} has changed since it was opened. Open it again.")
    return picture
