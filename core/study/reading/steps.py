"""The steps of undo. Records are only ever appended, so undoing appends their opposites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.storage.records import Confirmation, Note, Record, Scale, Verdict
from dermotrace.core.study.final import final_of
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.repeats import original
from dermotrace.core.study.revising import Standing
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class Change:
    """A change of one image's outline or state. `proposal` is stored with the first.

    `label` is the key of the label that was drawn, "" for the lesion, and None for a decision.
    """

    identity: Identity
    before: Standing
    after: Standing
    proposal: Proposal | None = None
    gesture: bool = False
    label: str | None = None

    def reversed(self) -> "Change":
        return replace(self, before=self.after, after=self.before, gesture=False)


@dataclass(frozen=True)
class Entry:
    """A record of any other kind, with the record that takes it back.

    With no `identity` it concerns the whole study. `blobs` are those that either record names.
    """

    identity: Identity | None
    record: Record
    undo: Record
    blobs: tuple[bytes, ...] = ()

    def reversed(self) -> "Entry":
        return replace(self, record=self.undo, undo=self.record)


@dataclass(frozen=True)
class Step:
    """What one press of undo takes back: a gesture on one image, or a decision on many.

    `about` names the images that its study-wide entries change, if undo should show them.
    """

    label: str
    parts: Sequence[Change | Entry]
    about: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """The images that it changes."""
        own = (part.identity.name for part in self.parts if part.identity)
        return list(dict.fromkeys([*own, *self.about]))

    @property
    def drawn(self) -> str | None:
        """The `label` of its change, if it is one gesture."""
        first = self.parts[0] if len(self.parts) == 1 else None
        return first.label if isinstance(first, Change) else None

    def reversed(self) -> "Step":
        return replace(self, parts=[part.reversed() for part in reversed(self.parts)])


def entry(study: Study, identity: Identity, record: Record, blobs: Sequence[bytes] = ()) -> Entry:
    """An entry whose undo brings back what holds for the image now.

    That is the reader's last record of the kind. If they have none it is the kind with no
    arguments, so a new kind gives its fields defaults that mean "nothing".
    """
    return Entry(identity, record, _undo_record(study, identity, record), tuple(blobs))


def confirmation(study: Study, name: str) -> Step:
    """Standing by the image's outline, the reader's own or the final one. This reads files."""
    own, final, identity = study.work(name), final_of(study, name), study.identify(name)
    doubted = [(own, own.latest)] if own and own.latest else []
    entries = []
    for work, revision in [*doubted, *(final.sources[:1] if final else ())]:
        record = Confirmation(draft=revision.draft)
        blobs = tuple(work.journal.blobs([revision.draft]).values())
        entries.append(Entry(identity, record, replace(record, withdrawn=True), blobs))
    return Step("It is right", entries)


def _undo_record(study: Study, identity: Identity, record: Record) -> Record:
    name = identity.name
    work = study.work(name)
    if isinstance(record, Scale):  # the scale is the study's, whoever set it
        return study.newest(Scale, original(name)) or Scale(spacing=None, source="")
    if isinstance(record, Verdict):
        earlier = [v for v in (work.all(Verdict) if work else ()) if v.revision == record.revision]
        return earlier[-1] if earlier else replace(record, withdrawn=True)
    if isinstance(record, Note):
        return Note(text=work.note if work else "")
    return (work.last(type(record)) if work else None) or type(record)()
