"""Images made ready ahead of the reader: decoded, recognised and outlined."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Picture
from dermotrace.core.storage.records import Revision
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.identity import Identity, stamp_of
from dermotrace.core.study.revising import Standing, standing_of
from dermotrace.core.study.study import Study

KEPT = 12


@dataclass(eq=False)
class LoadedImage:
    """One image as the reader has it. If it cannot be shown, `error` says why.

    `stored` is the proposal that work began from, and `theirs` the outline under second reading.
    """

    name: str
    picture: Picture | None = None
    identity: Identity | None = None
    error: str = ""
    standing: Standing = field(default_factory=Standing)
    revision: Revision | None = None
    stored: Outline | None = None
    proposal: Proposal | None = None
    theirs: tuple[Revision, Draft] | None = None
    saw_reference: bool = False


class Prefetcher(QObject):
    loaded = Signal(LoadedImage)
    outlined = Signal(LoadedImage)

    def __init__(self, workers: Workers, outliner: ModelLoader) -> None:
        super().__init__(workers)
        self.lane, self._outliner = workers.lane(), outliner
        self._study: Study | None = None
        self._colleague = ""
        self._sheets: dict[str, LoadedImage] = {}
        self._wanted: Sequence[str] = ()
        self._reading: set[str] = set()
        outliner.changed.connect(self._outline_wanted)

    def reset(self, study: Study | None, colleague: str = "") -> None:
        self._study, self._colleague = study, colleague
        self._sheets, self._wanted, self._reading = {}, (), set()
        self.lane.clear()
        self._outliner.lane.clear()

    def get(self, name: str) -> LoadedImage | None:
        """The sheet, if it is ready and neither its file nor the work on it has changed since."""
        sheet, study = self._sheets.get(name), self._study
        if not sheet or not study:
            return None
        own, theirs = study.work(name), self._colleague and study.work(name, self._colleague)
        same_file = stamp_of(study.folder / name) == (sheet.identity and sheet.identity.stamp)
        same_work = (own and own.latest) == sheet.revision
        same_theirs = ((theirs and theirs.accepted) or None) == (sheet.theirs and sheet.theirs[0])
        if same_file and (sheet.error or (same_work and same_theirs)):
            return sheet
        del self._sheets[name]
        return None

    def want(self, names: Sequence[str]) -> None:
        """The first is on the screen, and the others are likely to be next."""
        self._wanted = names
        self.lane.clear()
        for name in names:
            if sheet := self.get(name):
                self._sheets[name] = self._sheets.pop(name, sheet)
            elif self._study and name not in self._reading:
                work = partial(self._read, self._study, name, self._reading)
                self.lane.submit(work, partial(self._arrive, self._reading))
        self._outline_wanted()

    def _read(self, study: Study, name: str, reading: set[str]) -> LoadedImage:
        reading.add(name)
        sheet = LoadedImage(name)
        try:
            sheet.picture = read_preview(study.folder / name)
        except UserError as error:
            sheet.error = str(error)
        try:
            sheet.identity = Identity.of(study.folder, name, sheet.picture)
            study.recognise(sheet.identity)
            if work := study.work(name):
                sheet.revision, sheet.standing = work.latest, standing_of(work)
                record = proposal_cache.stored(study, name)
                sheet.stored = work.draft(record).outline if record else None
            if (
                self._colleague
                and (theirs := study.work(name, self._colleague))
                and theirs.accepted
            ):
                sheet.theirs = theirs.accepted, theirs.draft(theirs.accepted)
        except UserError as error:
            # Without the saved work, an edit would bury it, so the image cannot be worked on.
            return LoadedImage(name, error=sheet.error or str(error))
        with suppress(UserError):
            if sheet.picture and (known := proposal_cache.cached(study, name, self._outliner.hash)):
                sheet.proposal = _traced(known)
        return sheet

    def _arrive(self, reading: set[str], sheet: LoadedImage) -> None:
        if reading is not self._reading:
            return
        reading.discard(sheet.name)
        if self.get(sheet.name):  # it was read twice, and the first may have been edited since
            return
        self._sheets[sheet.name] = sheet
        if not sheet.error and not self.get(sheet.name):
            self.want(self._wanted)
            return
        for name in [name for name in self._sheets if name not in self._wanted][:-KEPT]:
            del self._sheets[name]
        self.loaded.emit(sheet)
        self._outline_wanted()

    def _outline_wanted(self) -> None:
        outliner = self._outliner
        outliner.lane.clear()
        sheets = [self._sheets[name] for name in self._wanted if name in self._sheets]
        if sheets:
            outliner.warm_up()
        for sheet in sheets if outliner.segmenter else ():
            if sheet.picture and not (sheet.proposal and sheet.proposal.model == outliner.hash):
                outliner.lane.submit(
                    partial(self._propose, self._study, sheet), partial(self._proposed, sheet)
                )

    def _propose(self, study: Study | None, sheet: LoadedImage) -> Proposal | None:
        segmenter, picture = self._outliner.segmenter, sheet.picture
        if not (study and segmenter and picture and sheet.identity):
            return None
        if not (proposal := proposal_cache.cached(study, sheet.name, segmenter.hash)):
            proposal = segmenter.propose(picture.pixels, picture.header.size)
            if stamp_of(study.folder / sheet.name) == sheet.identity.stamp:
                proposal_cache.keep(study, sheet.name, proposal)
        return _traced(proposal)

    def _proposed(self, sheet: LoadedImage, proposal: Proposal | None) -> None:
        known = sheet.proposal and sheet.proposal.model
        if proposal and proposal.model == self._outliner.hash != known:
            sheet.proposal = proposal
            self.outlined.emit(sheet)
        self._outliner.tell()


def _traced(proposal: Proposal) -> Proposal:
    """With its outline worked out now, in the lane, rather than later on the GUI thread."""
    _ = proposal.outline, proposal.confidence
    return proposal
