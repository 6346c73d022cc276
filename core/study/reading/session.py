"""One reader at work on one study."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.settings import about_folder, remember_folder
from dermotrace.core.storage.history import BULK
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Label, Note, Record, Rules, State, Verdict
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.labels import Marking, labels_of
from dermotrace.core.study.reading.loaded_image import LoadedImage, load_image
from dermotrace.core.study.reading.other_windows import restore_corrections
from dermotrace.core.study.reading.recorder import Outdated, Recorder
from dermotrace.core.study.reading.rules import OthersRules, rules_owner, same_rules
from dermotrace.core.study.reading.steps import Change, Entry, Step, entry
from dermotrace.core.study.reading.styles import ReaderStyles
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.revising import Standing
from dermotrace.core.study.study import Study


class ReadingSession(Recorder):
    """One reader at work on one study: the way to change it, and to ask what they may see.

    Every change is one step of undo, and is in memory until `save`. Changes come from one
    thread; any thread may ask questions and `save`.

    Parameters
    ----------
    study
        The folder, opened under the reader's name.
    reference
        What outlines are scored against, if anything.
    blind
        Whether the reader chooses to read blind. The study's rules may also demand it.
    model
        The hash of the model in use. Proposals by any other are ignored.

    Examples
    --------
    >>> session = ReadingSession(Study.settled(Path("clinic"), "Ann"))
    >>> image = session.open("mole.jpg")
    >>> session.edit(image, "Draw", Draft(outline))
    >>> session.accept(image)
    >>> session.save()
    """

    @classmethod
    def resume(cls, study: Study, reference: Reference | None = None) -> "ReadingSession":
        """A session that is blind if the reader last chose so for this folder, in their style."""
        blind = _blind_choices(study).get(reader_key(study.reader), False)
        session = cls(study, reference, blind=blind)
        session.styles = ReaderStyles.load(study.reader)
        return session

    def remember_blindness(self) -> None:
        """Keep the reader's choice of `reads_blind` for `resume`."""
        own = {reader_key(self.study.reader): self.reads_blind}
        remember_folder(self.study.folder, blind=_blind_choices(self.study) | own)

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

    def is_current(self, image: LoadedImage) -> bool:
        """Whether neither the reader's work nor that under review has changed since loading."""
        own = self.study.work(image.name)
        theirs = self.study.work(image.name, self.reviewing) if self.reviewing else None
        now = own and own.latest, theirs and theirs.accepted
        then = image.revision, image.theirs and image.theirs[0]
        return [r and r.uid for r in now] == [r and r.uid for r in then]

    def edit(self, image: LoadedImage, label: str, draft: Draft) -> None:
        """One gesture. The image becomes edited, unless it is flagged or nothing has changed."""
        _check_size(image, draft)
        if self.draft(image) not in (None, draft):
            change = self._drawn(image, _edited(image), draft)
            self.perform(Step(label, [replace(change, label="")]))

    def mark(self, image: LoadedImage, tool: str, key: str, draft: Draft | None) -> None:
        """`edit`, for a label. An empty draft says that it is absent, and None not looked for."""
        _check_size(image, draft)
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
        """Change the study's rules. Another reader's raise `OthersRules`, unless `overriding`."""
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

    def reconcile(self) -> list[str]:
        """After `study.refresh`: mend and report what was done unaware of another window's work."""
        return restore_corrections(self.study)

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
        """Raise `Outdated` if the image's file has changed. One that is out of reach passes."""
        stamp = self.look_at_file(self.study, image)
        if image.identity and stamp not in (None, image.identity.stamp):
            raise Outdated(
                f"The file of {self.title(image.name)} has just been changed. Look at it again."
            )

    def _take_up(self, image: LoadedImage) -> None:
        """Before an action: raise `Outdated` if the work has moved on, and count it as shown."""
        if not self.is_current(image):
            raise Outdated(
                f"The outline of {self.title(image.name)} has just been changed elsewhere."
            )
        self.show(image)


def _blind_choices(study: Study) -> dict[str, bool]:
    """By `reader_key`, whether each reader on this computer chose to read the folder blind."""
    choices = about_folder(study.folder).get("blind", {})
    return {reader_key(reader): blind for reader, blind in choices.items()}


def _edited(image: LoadedImage) -> State:
    return State.FLAGGED if image.standing.state == State.FLAGGED else State.EDITED


def _check_size(image: LoadedImage, draft: Draft | None) -> None:
    """An outline is in the pixels of the whole file, though `image.picture` may be a preview."""
    if draft and image.identity and not image.error:
        own, size = draft.outline.size, image.identity.header.size
        if own != size:
            raise UserError(
                f"This outline is {own[0]}×{own[1]} pixels, but the image is {size[0]}×{size[1]}."
            )
