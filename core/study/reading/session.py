"""One reader at work on one study."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.settings import about_folder, remember_folder
from dermotrace.core.storage.history import BULK, IMPORT
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import (
    Label,
    Note,
    Origin,
    Record,
    Revision,
    Rules,
    State,
    Verdict,
)
from dermotrace.core.study.identity import Identity, stamp_of
from dermotrace.core.study.labels import Marking, labels_of
from dermotrace.core.study.reading.loaded_image import LoadedImage, load_image
from dermotrace.core.study.reading.other_windows import OwnRevisions, restore_corrections
from dermotrace.core.study.reading.rules import OthersRules, rules_owner, same_rules
from dermotrace.core.study.reading.steps import Change, Entry, Step, entry, renewed
from dermotrace.core.study.reading.styles import ReaderStyles
from dermotrace.core.study.reading.visibility import Visibility
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.repeats import original
from dermotrace.core.study.revising import Standing, revise
from dermotrace.core.study.study import Study

LONGEST_PAUSE = 60
"""Seconds. A longer wait between two actions was not spent on the image."""
UNDO_DEPTH = 500


class Outdated(UserError):
    """An image, or the work on it, has changed since it was loaded. Nothing was written."""


class ReadingSession(Visibility):
    """One reader at work on one study: the way to change it, and to ask what they may see.

    Every change is one step of undo, and is in memory until `save`. Changes come from one
    thread; any thread may ask questions and `save`.

    Args:
        study: The folder, opened under the reader's name.
        reference: What outlines are scored against, if anything.
        blind: Whether the reader chooses to read blind. The study's rules may also demand it.
        model: The hash of the model in use. Proposals by any other are ignored.

    Example:
        >>> session = ReadingSession(Study.settled(Path("clinic"), "Ann"))
        >>> image = session.open("mole.jpg")
        >>> session.edit(image, "Draw", Draft(outline))
        >>> session.accept(image)
        >>> session.save()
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
        self._stacks: dict[str, tuple[list[Step], list[Step]]] = defaultdict(lambda: ([], []))
        self._images: WeakValueDictionary[str, LoadedImage] = WeakValueDictionary()
        self._own = OwnRevisions(study)
        self._saving = threading.Lock()
        self._since = time.monotonic()

    @classmethod
    def resume(cls, study: Study, reference: Reference | None = None) -> "ReadingSession":
        """A session that is blind if the reader last chose so for this folder, in their style."""
        choices = about_folder(study.folder).get("blind", {})
        session = cls(study, reference, blind=choices.get(study.reader, False))
        session.styles = ReaderStyles.load(study.reader)
        return session

    def remember_blindness(self) -> None:
        """Keep the reader's choice of `reads_blind` for `resume`."""
        choices = about_folder(self.study.folder).get("blind", {})
        remember_folder(self.study.folder, blind=choices | {self.study.reader: self.reads_blind})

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

    def open(self, name: str) -> LoadedImage:
        """Read an image from disk, and count it as shown."""
        self.show(image := load_image(self.study, name, self.model, self.reviewing))
        return image

    def show(self, image: LoadedImage) -> bool:
        """Count the image's outline as seen. Returns whether there is news to `save`."""
        if self._images.get(image.name) is not image:
            self._images[image.name] = image
        return image.identity is not None and self.mark_shown(
            image.identity, proposal=self.proposed(image) is not None, reference=bool(image.theirs)
        )

    def restart_clock(self) -> None:
        """The time of the next action is counted from now, as when another image comes up."""
        self._since = time.monotonic()

    def is_current(self, image: LoadedImage) -> bool:
        """Whether neither the reader's work nor that under review has changed since loading."""
        own = self.study.work(image.name)
        theirs = self.study.work(image.name, self.reviewing) if self.reviewing else None
        now = own and own.latest, theirs and theirs.accepted
        then = image.revision, image.theirs and image.theirs[0]
        return [r and r.uid for r in now] == [r and r.uid for r in then]

    def edit(self, image: LoadedImage, label: str, draft: Draft) -> None:
        """One gesture. The image becomes edited, unless it is flagged or nothing has changed."""
        if self.draft(image) not in (None, draft):
            change = self._drawn(image, _edited(image), draft)
            self.perform(Step(label, [replace(change, label="")]))

    def mark(self, image: LoadedImage, tool: str, key: str, draft: Draft | None) -> None:
        """`edit`, for a label. An empty draft says that it is absent, and None not looked for."""
        lesion, present = self.draft(image), self.markings(image)
        labels = {own: marking for own, marking in present.items() if own != key}
        labels |= {key: Marking.of(draft)} if draft else {}
        if lesion and labels != present:
            change = self._drawn(image, _edited(image), lesion)
            has_lesion = image.standing.draft or image.theirs or not lesion.outline.is_empty
            after = replace(change.after, draft=lesion if has_lesion else None, labels=labels)
            self.perform(Step(tool, [replace(change, after=after, gesture=True, label=key)]))

    def accept(self, image: LoadedImage) -> bool:
        """Accept the outline, or approve it if it is a colleague's. False if it is empty."""
        self._check_picture(image)
        if parts := self._acceptance(image):
            self.perform(Step("Approve" if self.judging(image) else "Accept", parts))
        return bool(parts) or image.standing.state == State.ACCEPTED

    def accept_no_lesion(self, image: LoadedImage) -> None:
        self._check_picture(image)
        if draft := self.draft(image):
            nothing = Draft(Outline.empty(draft.outline.size))
            self.perform(Step("No lesion", self._accepted(image, nothing)))

    def send_back(self, image: LoadedImage, note: str) -> None:
        """Return the outline under review to its reader."""
        self.perform(Step("Send back", self._verdict(image, approved=False, note=note)))

    def toggle(self, image: LoadedImage, state: State) -> None:
        """Flag or exclude the image, or take that back."""
        standing, label = image.standing, "Flag" if state == State.FLAGGED else "Exclude"
        if standing.state == state:
            label, state = (
                "Reopen",
                State.EDITED if standing.draft or standing.labels else State.NEW,
            )
        if image.identity:
            self.perform(Step(label, [self._change(image, replace(standing, state=state))]))

    def decide_in_bulk(self, images: Iterable[LoadedImage], state: State) -> int:
        """Accept or flag many images in one step. Returns how many that changed.

        It leaves out those that are excluded or out of date, and accepts no empty or hidden
        outline.
        """
        parts: list[Change | Entry] = []
        for image in images:
            if not self.is_current(image) or image.standing.state == State.EXCLUDED:
                continue
            if state == State.ACCEPTED:
                parts += self._acceptance(image)
            elif image.identity and image.standing.state != state:
                parts.append(self._change(image, replace(image.standing, state=state)))
        self.perform(step := Step(BULK if state == State.ACCEPTED else "Flag in bulk", parts))
        return len(step.names)

    def add(
        self,
        label: str,
        records: Iterable[tuple[Identity, Record]],
        blobs: Sequence[bytes] = (),
    ) -> None:
        """Keep records of any kind, such as scales, with their images, as one step.

        `steps.entry` says what undo puts back. For another undo, `perform` your own entries.
        """
        self.perform(Step(label, [entry(self.study, *pair, blobs) for pair in records]))

    def write_note(self, identity: Identity, text: str) -> None:
        """Set an image's note. Going on typing in the same note is still one step."""
        typed = entry(self.study, identity, Note(text=text))
        if self.done and (self.done[-1].label, self.done[-1].names) == ("Note", [identity.name]):
            (earlier,) = self.done.pop().parts
            assert isinstance(earlier, Entry)
            typed = replace(typed, undo=earlier.undo)
        self.perform(Step("Note", [typed]))

    def set_rules(self, rules: Rules, *, overriding: bool = False) -> None:
        """Raises `OthersRules` if they are another reader's, unless `overriding`."""
        if same_rules(rules, present := self.study.rules):
            return
        owner = rules_owner(self.study) or self.study.reader
        if reader_key(owner) != reader_key(self.study.reader) and not overriding:
            raise OthersRules(
                f"These rules belong to {owner}. A change holds for every reader, and the report "
                "will list it under your name."
            )
        self.perform(Step("Study rules", [Entry(None, rules, present)]))

    def set_labels(self, step: str, labels: Iterable[Label]) -> None:
        """Add these labels to the study, or put them in place of those with the same keys."""
        present = {label.key: label for label in labels_of(self.study)}
        entries = [
            Entry(None, label, present.get(label.key) or replace(label, withdrawn=True))
            for label in labels
        ]
        self.perform(Step(step, entries))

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

        Raises:
            Outdated: Something else has changed its images since. The step is dropped.
        """
        return self._replay("Undo", self.done, self.undone)

    def redo(self) -> Step | None:
        return self._replay("Redo", self.undone, self.done)

    def reconcile(self) -> list[str]:
        """After `study.refresh`: mend and report what was done unaware of another window's work."""
        return restore_corrections(self.study)

    def save(self) -> None:
        """Put everything on disk, or raise `NotSaved`."""
        with self._saving:
            while self._shown_unsaved:
                self.study.record(*self._shown_unsaved.pop(0))
        self.styles.save()
        self.study.save()

    def _acceptance(self, image: LoadedImage) -> list[Change | Entry]:
        if self.judging(image):
            return [] if image.error else self._verdict(image, approved=True)
        draft = self.draft(image)
        if not draft or draft.outline.is_empty or image.standing.state == State.ACCEPTED:
            return []
        return self._accepted(image, draft)

    def _accepted(self, image: LoadedImage, draft: Draft) -> list[Change | Entry]:
        corrected = self._verdict(image, approved=False, corrected=True)
        return [self._drawn(image, State.ACCEPTED, draft), *corrected]

    def _verdict(
        self, image: LoadedImage, *, approved: bool, corrected: bool = False, note: str = ""
    ) -> list[Change | Entry]:
        if not (image.theirs and image.identity):
            return []
        self._take_up(image)
        verdict = Verdict(
            revision=image.theirs[0].uid, approved=approved, corrected=corrected, note=note
        )
        return [entry(self.study, image.identity, verdict)]

    def _drawn(self, image: LoadedImage, state: State, draft: Draft) -> Change:
        based_on = image.theirs[0].uid if image.theirs else ""
        after = Standing(state, draft, based_on, self.markings(image))
        return replace(self._change(image, after), gesture=draft != self.draft(image))

    def _change(self, image: LoadedImage, after: Standing) -> Change:
        assert image.identity
        self._take_up(image)
        return Change(image.identity, image.standing, after, self._current_proposal(image))

    def _check_picture(self, image: LoadedImage) -> None:
        """A file that is out of reach is no obstacle: the work waits for it."""
        stamp = stamp_of(self.study.folder / original(image.name))
        if image.identity and stamp not in (None, image.identity.stamp):
            raise Outdated(
                f"The file of {self.title(image.name)} has just been changed. Look at it again."
            )

    def _take_up(self, image: LoadedImage) -> None:
        """Whoever acts on an image has seen it, and must have seen it as it is now."""
        if not self.is_current(image):
            raise Outdated(f"The outline of {image.name} has just been changed elsewhere.")
        self.show(image)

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
                raise Outdated(f"“{step.label}” stays, as {name} has been changed since.")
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


def _edited(image: LoadedImage) -> State:
    return State.FLAGGED if image.standing.state == State.FLAGGED else State.EDITED
