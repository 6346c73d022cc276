"""The open study and the open image. Widgets show this, and change it only through commands."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.app.gui.state.prefetch import LoadedImage, Prefetcher
from dermotrace.app.gui.state.saver import Saver
from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.records import Record, Revision, State
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.revising import Standing, revise
from dermotrace.core.study.study import Study

LONGEST_PAUSE = 60
PAINT_SECONDS, HURRY_SECONDS = 0.015, 0.2
UNDO_DEPTH = 500


@dataclass(frozen=True)
class Change:
    identity: Identity
    before: Standing
    after: Standing
    proposal: Proposal | None = None


@dataclass(frozen=True)
class Command:
    """One step of undo: a gesture on one image, or a bulk action on many."""

    label: str
    changes: Sequence[Change]


class Document(QObject):
    opened = Signal()
    """Another study, or none."""
    moved = Signal()
    """Another image. Its sheet may not be ready yet."""
    changed = Signal()
    """Anything about the open image or how it is read."""
    wanted = Signal(str)
    """An undo or redo needs this image on the screen."""
    notice = Signal(str)

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self.workers = workers
        self.outliner = ModelLoader(workers)
        self.sheets = Prefetcher(workers, self.outliner)
        self.saver = Saver(workers)
        self.study: Study | None = None
        self.reference: Reference | None = None
        self.name = self.reviewing = ""
        self.sheet: LoadedImage | None = None
        self.reads_blind = False
        self.shown: Outline | None = None
        self.done: list[Command] = []
        self.undone: list[Command] = []
        self._since = time.monotonic()
        self._glimpsed: set[str] = set()
        self.changed.connect(self._note_glimpse)
        self.sheets.loaded.connect(self._sheet_loaded)
        self.sheets.outlined.connect(self._sheet_outlined)

    def open(self, study: Study | None, reference: Reference | None, blind: bool = False) -> None:
        self.study, self.reference, self.reads_blind = study, reference, blind
        self.name, self.sheet, self.reviewing = "", None, ""
        self.done, self.undone, self._glimpsed = [], [], set()
        self.sheets.reset(study)
        self.opened.emit()

    def show(self, name: str, upcoming: Sequence[str] = ()) -> None:
        """Put an image on the screen, and get the upcoming ones ready."""
        sheet = self.sheets.get(name)
        if (name, sheet) != (self.name, self.sheet) or not name:
            self.name = name
            hurrying = time.monotonic() - self._since < HURRY_SECONDS
            self.sheets.lane.hold(PAINT_SECONDS if sheet and not hurrying else 0)
            self._present(sheet)
        self.sheets.want([name, *upcoming] if name else [])

    def review(self, colleague: str) -> None:
        """Begin the second reading of a colleague's outlines or, with "", end it."""
        self.reviewing = colleague
        self.sheets.reset(self.study, colleague)
        self.show(self.name)

    @property
    def blind(self) -> bool:
        return (
            bool(self.study and (self.reads_blind or self.study.rules.blind)) and not self.reviewing
        )

    def hides(self, name: str) -> bool:
        """Whether blind reading still keeps everything but the picture from the reader."""
        work = self.study.work(name) if self.study else None
        return self.blind and not (work and work.ever_accepted)

    @property
    def proposal(self) -> Proposal | None:
        """The present model's, if the reader may see it."""
        proposal = self.sheet.proposal if self.sheet and not self.hides(self.name) else None
        return proposal if proposal and proposal.model == self.outliner.hash else None

    @property
    def proposed(self) -> Outline | None:
        """The proposal that the reader worked from, or would."""
        if not self.sheet or self.hides(self.name):
            return None
        started = self.sheet.standing.state != State.NEW
        return (self.sheet.stored if started else None) or (
            self.proposal.outline if self.proposal else None
        )

    @property
    def judging(self) -> Revision | None:
        """The colleague's revision that is on the screen as they left it, in a second reading."""
        theirs = self.sheet and self.sheet.theirs
        return (
            theirs[0]
            if self.sheet and theirs and self.sheet.standing.based_on != theirs[0].uid
            else None
        )

    @property
    def draft(self) -> Draft | None:
        """What is on the screen to be edited. None if there is no picture."""
        if not (sheet := self.sheet) or not sheet.picture:
            return None
        if self.judging and sheet.theirs:
            return sheet.theirs[1]
        return sheet.standing.draft or Draft(
            self.proposed or Outline.empty(sheet.picture.header.size)
        )

    @property
    def guide(self) -> Guide:
        picture = self.sheet and self.sheet.picture
        return Guide(
            picture.pixels if picture else None, self.proposal.logits if self.proposal else None
        )

    def apply(self, label: str, draft: Draft, state: State | None = None) -> None:
        """One gesture. The image becomes edited, unless it is flagged or `state` is given."""
        if self.sheet and self.draft and (draft != self.draft or state):
            flagged = self.sheet.standing.state == State.FLAGGED
            theirs = self.sheet.theirs[0].uid if self.sheet.theirs else ""
            self._change(
                label,
                Standing(state or (State.FLAGGED if flagged else State.EDITED), draft, theirs),
            )

    def accept(self) -> bool:
        """Only an outline that has been on the screen can be accepted."""
        if not self.sheet or not (draft := self.draft):
            return False
        if self.sheet.standing.state == State.ACCEPTED:
            return True
        if draft.outline.is_empty:
            self.notice.emit("There is no outline to accept yet. Draw one, or press No lesion.")
        elif self.shown is draft.outline:
            self.apply("Accept", draft, State.ACCEPTED)
            return True
        return False

    def toggle(self, state: State) -> None:
        """Flag or exclude the image, or take that back."""
        if not self.sheet:
            return
        standing = self.sheet.standing
        if standing.state != state:
            self._change(
                "Flag" if state == State.FLAGGED else "Exclude", replace(standing, state=state)
            )
        else:
            self._change(
                "Reopen", replace(standing, state=State.EDITED if standing.draft else State.NEW)
            )

    def add(self, record: Record) -> None:
        """Keep a note, a scale or the like with the open image."""
        if self.study and self.sheet and self.sheet.identity:
            self.study.record(self.sheet.identity, record)
            self.commit()

    def commit(self) -> None:
        if self.study:
            self.saver.save(self.study)
        self.changed.emit()

    def perform(self, command: Command) -> None:
        self.done, self.undone = [*self.done[-UNDO_DEPTH:], command], []
        self._write(command.label, command.changes, fresh=True)

    def undo(self) -> None:
        if self.done:
            self.undone.append(command := self.done.pop())
            self._write(
                "Undo", [replace(c, before=c.after, after=c.before) for c in command.changes]
            )

    def redo(self) -> None:
        if self.undone:
            self.done.append(command := self.undone.pop())
            self._write("Redo", command.changes)

    def _change(self, label: str, after: Standing) -> None:
        if self.sheet and self.sheet.identity:
            proposal = self.sheet.proposal
            current = proposal if proposal and proposal.model == self.outliner.hash else None
            self.perform(
                Command(label, [Change(self.sheet.identity, self.sheet.standing, after, current)])
            )

    def _write(self, tool: str, changes: Sequence[Change], *, fresh: bool = False) -> None:
        assert self.study
        now, single = time.monotonic(), len(changes) == 1
        seconds, self._since = min(now - self._since, LONGEST_PAUSE) / len(changes), now
        for change in changes:
            name = change.identity.name
            sheet = self.sheet if name == self.name else self.sheets.get(name)
            hidden = self.hides(name)
            revision = Revision(
                tool=tool,
                state=change.after.state,
                draft="",
                saw_proposal=name in self._glimpsed or (not hidden and change.proposal is not None),
                saw_reference=bool(sheet and (sheet.saw_reference or sheet.theirs)),
                blind=hidden,
                gesture=fresh
                and single
                and change.after.draft not in (change.before.draft, self.draft),
                seconds=round(seconds, 2),
                based_on=change.after.based_on,
            )
            work = revise(
                self.study, change.identity, revision, change.after.draft, change.proposal
            )
            if sheet:
                if change.proposal and (change.before.state == State.NEW or not sheet.stored):
                    sheet.stored = change.proposal.outline
                sheet.standing, sheet.revision = change.after, work.latest
        if single and changes[0].identity.name != self.name and not fresh:
            self.wanted.emit(changes[0].identity.name)
        self.commit()

    def _present(self, sheet: LoadedImage | None) -> None:
        self.sheet, self.shown, self._since = sheet, None, time.monotonic()
        if (
            self.study
            and sheet
            and sheet.identity
            and sheet.theirs
            and (self.reads_blind or self.study.rules.blind)
        ):
            work = self.study.work(sheet.name)
            if not (
                work and (work.ever_accepted or any(r.saw_reference for r in work.all(Revision)))
            ):
                # Having seen a colleague's outline, the reader can no longer read this image blind.
                self._write(
                    "Second reading", [Change(sheet.identity, sheet.standing, sheet.standing)]
                )
        self.moved.emit()
        self.changed.emit()

    def _note_glimpse(self) -> None:
        """Turning blind reading on does not make the reader forget a proposal."""
        if self.proposal:
            self._glimpsed.add(self.name)

    def _sheet_loaded(self, sheet: LoadedImage) -> None:
        if sheet.name == self.name:
            self._present(sheet)

    def _sheet_outlined(self, sheet: LoadedImage) -> None:
        if sheet is self.sheet:
            self.changed.emit()
