"""Images made ready ahead of the reader: decoded, recognised and outlined."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.editing.style import Style
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.identity import stamp_of
from dermotrace.core.study.reading import LoadedImage, ReadingSession, load_image
from dermotrace.core.study.study import Study

if TYPE_CHECKING:
    from dermotrace.models import Segmenter

KEPT = 12


class Prefetcher(QObject):
    loaded = Signal(LoadedImage)
    outlined = Signal(LoadedImage)

    def __init__(self, workers: Workers, model: ModelLoader) -> None:
        super().__init__(workers)
        self.lane, self._model = workers.lane("prefetch"), model
        self._session: ReadingSession | None = None
        self._images: dict[str, LoadedImage] = {}
        self._wanted: Sequence[str] = ()
        self._reading: set[str] = set()
        model.changed.connect(self._outline_wanted)

    def reset(self, session: ReadingSession | None) -> None:
        self._session = session
        self._images, self._wanted, self._reading = {}, (), set()
        self.lane.clear()
        self._model.lane.clear()

    def get(self, name: str) -> LoadedImage | None:
        """The image, if it is ready and neither its file nor the work on it has changed since."""
        image, session = self._images.get(name), self._session
        if not image or not session:
            return None
        stamp = stamp_of(session.study.folder / name)
        same_file = stamp == (image.identity and image.identity.stamp)
        if same_file and (not image.identity or session.is_current(image)):
            return image
        del self._images[name]
        return None

    def want(self, names: Sequence[str]) -> None:
        """The first is on the screen, and the others are likely to be next."""
        self._wanted = names
        self.lane.clear()
        for name in names:
            if image := self.get(name):
                self._images[name] = self._images.pop(name, image)
            elif (session := self._session) and name not in self._reading:
                request = session.study, name, self._model.hash, session.reviewing, session.style
                self.lane.submit(
                    partial(_read, *request, self._reading), partial(self._arrive, self._reading)
                )
        self._outline_wanted()

    def _arrive(self, reading: set[str], image: LoadedImage) -> None:
        if reading is not self._reading:
            return
        reading.discard(image.name)
        if self.get(image.name):  # it was read twice, and the first may have been edited since
            return
        self._images[image.name] = image
        if not image.error and not self.get(image.name):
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
        if images:
            model.warm_up()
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


def _read(
    study: Study, name: str, model: str, colleague: str, style: Style, begun: set[str]
) -> LoadedImage:
    begun.add(name)
    image = load_image(study, name, model, colleague)
    if image.proposal:
        image.proposal = traced(image.proposal, style)
    return image


def _propose(study: Study, image: LoadedImage, segmenter: "Segmenter", style: Style) -> Proposal:
    assert image.picture and image.identity
    if not (proposal := proposal_cache.cached(study, image.name, segmenter.hash)):
        proposal = segmenter.propose(image.picture.pixels, image.picture.header.size)
        if stamp_of(study.folder / image.name) == image.identity.stamp:
            proposal_cache.keep(study, image.name, proposal)
    return traced(proposal, style)
