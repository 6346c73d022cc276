"""Images made ready ahead of the reader: decoded, recognised and outlined."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.file_watch import FileWatch
from dermotrace.app.gui.state.model_loader import FIRST_PAINT_SECONDS, ModelLoader
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.editing.style import Style
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reading import LoadedImage, ReadingSession, load_image
from dermotrace.core.study.reading.loaded_image import stamp_now
from dermotrace.core.study.study import Study

if TYPE_CHECKING:
    from dermotrace.models import Segmenter

KEPT = 5
PAINT_SECONDS = 0.015
HURRY_SECONDS = 0.2
"""A reader who moves on sooner than this is paging through."""
REPEAT_SECONDS = 0.08
"""A held key repeats sooner than this."""
PATIENCE_SECONDS = 0.012
"""An image that comes within this time saves painting the window once without it."""
Reads = dict[str, Future[LoadedImage]]


class Prefetcher(QObject):
    loaded = Signal(LoadedImage)
    outlined = Signal(LoadedImage)

    def __init__(self, workers: Workers, model: ModelLoader) -> None:
        super().__init__(workers)
        self.lane, self._model = workers.lane("prefetch", threads=2), model
        self._session: ReadingSession | None = None
        self._images: dict[str, LoadedImage] = {}
        self._wanted: Sequence[str] = ()
        self._reading: Reads = {}
        self._moved_at = 0.0
        self._files = FileWatch(workers)
        self._files.changed.connect(self._read_again)
        model.changed.connect(self._outline_wanted)

    @property
    def upcoming(self) -> LoadedImage | None:
        """The image that is most likely to be next, if it is loaded."""
        return self._images.get(self._wanted[1]) if len(self._wanted) > 1 else None

    def reset(self, session: ReadingSession | None) -> None:
        self._session = session
        if session:
            session.look_at_file = self._files.look
        self._images, self._wanted, self._reading = {}, (), {}
        self.lane.clear()
        self._model.lane.clear()
        self.lane.delay(FIRST_PAINT_SECONDS if session else 0)

    def put(self, image: LoadedImage) -> None:
        """Take an image that was loaded elsewhere."""
        self._images[image.name] = image

    def give_way(self, *, to_painting: bool) -> None:
        """The reader moves on. Let the paint go first or, while they page through, the decoding."""
        before, self._moved_at = self._moved_at, time.monotonic()
        hurrying = self._moved_at - before < HURRY_SECONDS
        painting = PAINT_SECONDS if self._wanted else FIRST_PAINT_SECONDS
        others = REPEAT_SECONDS if hurrying else PAINT_SECONDS
        self.lane.delay(painting if to_painting and not hurrying else 0, others)
        self._model.lane.delay(others)

    def await_briefly(self, name: str) -> None:
        """If the image is being read just now, give it a moment to arrive."""
        if (read := self._reading.get(name)) and wait([read], PATIENCE_SECONDS).done:
            self._arrive(self._reading, read.result())

    def get(self, name: str) -> LoadedImage | None:
        """The image, if it is ready and neither its file nor the work on it has changed since.

        If a slow share tells of a change only later, `loaded` follows with the new picture.
        """
        if self._session and (image := self._images.get(name)):
            self._files.look(self._session.study, image)
        return self._ready(name)

    def want(self, names: Sequence[str]) -> None:
        """The first is on the screen, and the others are likely to be next."""
        self._wanted = names
        self.lane.clear()
        for name in names:
            if image := self._ready(name):
                self._images[name] = self._images.pop(name, image)
            elif (session := self._session) and name not in self._reading:
                request = session.study, name, self._model.hash, session.reviewing, session.style
                self.lane.submit(
                    partial(_read, *request, self._reading), partial(self._arrive, self._reading)
                )
        self._outline_wanted()

    def _ready(self, name: str) -> LoadedImage | None:
        """`get`, going by what is known of the file already."""
        image, session = self._images.get(name), self._session
        if not image or not session:
            return None
        same_file = not self._files.has_changed(image)
        if same_file and (not image.identity or session.is_current(image)):
            return image
        del self._images[name]
        return None

    def _read_again(self, image: LoadedImage) -> None:
        if self._images.get(image.name) is image:
            self.want(self._wanted)

    def _arrive(self, reading: Reads, image: LoadedImage) -> None:
        if reading is not self._reading:
            return
        reading.pop(image.name, None)
        if self._ready(image.name):  # it was read twice, and the first may have been edited since
            return
        self._images[image.name] = image
        if not image.error and not self._ready(image.name):
            self.want(self._wanted)
            return
        for name in [name for name in self._images if name not in self._wanted][:-KEPT]:
            del self._images[name]
        self.loaded.emit(image)
        self._outline_wanted()

    def _outline_wanted(self) -> None:
        model = self._model
        model.lane.clear()
        images = [self._images[name] for name in self._wanted if name in self._images]
        if images and self._session:
            is_blank = not (images[0].proposal or images[0].standing.draft)
            model.warm_up(awaited=is_blank and not self._session.reference)
        if not ((session := self._session) and model.segmenter):
            return
        for image in images:
            if image.picture and not (image.proposal and image.proposal.model == model.hash):
                work = partial(_propose, session.study, image, model.segmenter, session.style)
                model.lane.submit(work, partial(self._proposed, image))

    def _proposed(self, image: LoadedImage, proposal: Proposal) -> None:
        known = image.proposal and image.proposal.model
        if proposal.model == self._model.hash != known:
            image.proposal = proposal
            self.outlined.emit(image)
        self._model.tell()


def traced(proposal: Proposal, style: Style) -> Proposal:
    """In the style, with its outlines worked out now, in the lane, and not on the GUI thread."""
    styled = style.apply(proposal)
    _ = styled.outline, styled.plain.outline, styled.confidence
    return styled


def with_traced_proposal(image: LoadedImage, style: Style) -> LoadedImage:
    image.proposal = image.proposal and traced(image.proposal, style)
    return image


def _read(
    study: Study, name: str, model: str, colleague: str, style: Style, begun: Reads
) -> LoadedImage:
    begun[name] = read = Future[LoadedImage]()
    read.set_result(with_traced_proposal(load_image(study, name, model, colleague), style))
    return read.result()


def _propose(study: Study, image: LoadedImage, segmenter: "Segmenter", style: Style) -> Proposal:
    assert image.picture and image.identity
    proposal = proposal_cache.cached(study, image.name, segmenter.hash)
    if not proposal or stamp_now(study, image) != image.stamp:  # or it is another picture's
        proposal = segmenter.propose(image.picture.pixels, image.picture.header.size)
        if stamp_now(study, image) == image.stamp:
            proposal_cache.keep(study, image.name, proposal)
    return traced(proposal, style)
