"""Writing a reader's steps to the study, and taking them back."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from weakref import WeakValueDictionary

from dermotrace.core.errors import UserError
from dermotrace.core.storage.history import IMPORT
from dermotrace.core.storage.records import Origin, Revision, State, renewed
from dermotrace.core.study.identity import Stamp
from dermotrace.core.study.reading.loaded_image import LoadedImage, stamp_now
from dermotrace.core.study.reading.other_windows import OwnRevisions
from dermotrace.core.study.reading.steps import Change, Step
from dermotrace.core.study.reading.visibility import Visibility
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.revising import revise
from dermotrace.core.study.study import Study

LONGEST_PAUSE = 60
"""Seconds. A longer wait between two actions was not spent on the image."""
UNDO_DEPTH = 500


class Outdated(UserError):
    """An image, or the work on it, has changed since it was loaded. Nothing was written."""


class Recorder(Visibility):
    """The part of `ReadingSession` that turns steps into records, and keeps them for undo.

    `look_at_file` is asked before an acceptance. A window gives one that cannot keep it waiting.
    """

    def __init__(
        self,
        study: Study,
        reference: Reference | None = None,
        *,
        blind: bool = False,
        model: str = "",
    ) -> None:
        super().__init__(study, reference, blind=blind, model=model)
        self.look_at_file: Callable[[Study, LoadedImage], Stamp | None] = stamp_now
        self._stacks: dict[str, tuple[list[Step], list[Step]]] = defaultdict(lambda: ([], []))
        self._images: WeakValueDictionary[str, LoadedImage] = WeakValueDictionary()
        self._own = OwnRevisions(study)
        self._saving = threading.Lock()
        self._since = time.monotonic()

    @property
    def done(self) -> list[Step]:
        """What undo takes back, the latest last. Each second reading has steps of its own."""
        return self._stacks[self.reviewing][0]

    @property
    def undone(self) -> list[Step]:
        return self._stacks[self.reviewing][1]

    @property
    def unsaved(self) -> bool:
        return bool(self._shown_unsaved) or self.study.unsaved

    def restart_clock(self) -> None:
        """The time of the next action is counted from now, as when another image comes up."""
        self._since = time.monotonic()

    def perform(self, step: Step) -> None:
        """Write a step, and put it on the undo stack. One with no parts does nothing."""
        if step.parts:
            self._write(step, step.label)
            self.adopt(step)

    def adopt(self, step: Step) -> None:
        """Put on the undo stack a step that a long job, such as an import, has already written."""
        if step.parts:
            self.done[:] = [*self.done[-UNDO_DEPTH:], step]
            self.undone.clear()

    def undo(self) -> Step | None:
        """Take back the latest step, if there is one, and return it.

        Raises
        ------
        Outdated
            Something else has changed its images since. The step is dropped.
        """
        return self._replay("Undo", self.done, self.undone)

    def redo(self) -> Step | None:
        return self._replay("Redo", self.undone, self.done)

    def save(self) -> None:
        """Put everything on disk, or raise `NotSaved`."""
        self._record_shown()
        self.styles.save()
        self.study.save()

    def keep_safe(self) -> None:
        """Copy what is unsaved to the user's own folder, which works while the study's hangs."""
        self._record_shown()
        self.study.keep_safe()

    def _record_shown(self) -> None:
        with self._saving:
            while self._shown_unsaved:
                self.study.record(*self._shown_unsaved.pop(0))

    def _replay(self, tool: str, source: list[Step], target: list[Step]) -> Step | None:
        if not source:
            return None
        step = source.pop()
        for part in step.parts:
            if isinstance(part, Change):
                holds = self._own.is_latest(name := part.identity.name)
            elif part.identity and isinstance(part.record, Revision):
                holds = self._own.still_holds(name := part.identity.name, part.record)
            else:
                continue
            if not holds:
                raise Outdated(
                    f"“{step.label}” stays, as {self.title(name)} has been changed since."
                )
        target.append(opposite := step.reversed())
        self._write(opposite, tool)
        return step

    def _write(self, step: Step, tool: str) -> None:
        now, changes = time.monotonic(), sum(isinstance(part, Change) for part in step.parts)
        seconds = round(min(now - self._since, LONGEST_PAUSE) / max(changes, 1), 2)
        for part in step.parts:
            if isinstance(part, Change):
                self._revise(part, tool, seconds)
                if changes == 1:
                    self._learn(part)
                self._since = now
            elif part.identity:
                self.study.record(part.identity, renewed(part.record), part.blobs)
                if isinstance(gone := part.undo, Revision) and gone.tool == IMPORT:
                    by_model = gone.origin == Origin.MODEL
                    self.mark_shown(part.identity, proposal=by_model, reference=not by_model)
            else:
                self.study.add(renewed(part.record), part.blobs)

    def _learn(self, change: Change) -> None:
        """Have the style learn from an acceptance, or forget one that is taken back."""
        proposal, after = change.proposal, change.after
        if not (proposal and self.follows_style) or self.reviewing or after.based_on:
            return
        style, work = self.styles.of(proposal.model), self.study.work(change.identity.name)
        if after.state == State.ACCEPTED and after.draft and work and work.latest:
            # What an earlier style or model drew, and the reader let pass, is no correction.
            if after.draft.outline == proposal.outline or not work.is_unchanged(work.latest):
                self.styles.put(style.learn(proposal, after.draft.outline))
        elif change.before.state == State.ACCEPTED:
            self.styles.put(style.forget(proposal))

    def _revise(self, change: Change, tool: str, seconds: float) -> None:
        identity, after = change.identity, change.after
        shown = self.shown(identity)
        revision = Revision(
            tool=tool,
            state=after.state,
            draft="",
            saw_proposal=shown.proposal,
            saw_reference=shown.reference,
            blind=self._is_blind_to(identity),
            gesture=change.gesture,
            seconds=seconds,
            based_on=after.based_on,
        )
        work = revise(self.study, identity, revision, after.draft, change.proposal, after.labels)
        self._own.add(work)
        image = self._images.get(identity.name)
        if image and image.identity == identity:
            if change.proposal and (change.before.state == State.NEW or not image.stored):
                image.stored = change.proposal.outline
            image.standing, image.revision = after, work.latest
