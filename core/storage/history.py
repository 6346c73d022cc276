"""All that one reader did about one picture."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import (
    Confirmation,
    Lesson,
    Note,
    Proposed,
    Record,
    Revision,
    Sighting,
    State,
)

if TYPE_CHECKING:
    from dermotrace.core.storage.journal import Journal

Kind = TypeVar("Kind", bound=Record)
IMPORT = "Import"
BULK = "Accept in bulk"


@dataclass(eq=False)
class Work:
    key: str
    journal: "Journal"
    records: dict[type, list[Record]] = field(default_factory=dict)

    def absorb(self, record: Record) -> None:
        self.records.setdefault(type(record), []).append(record)

    def move_to_end(self, record: Record) -> None:
        others = [other for other in self.records[type(record)] if other.uid != record.uid]
        self.records[type(record)] = [*others, record]

    def all(self, kind: type[Kind]) -> list[Kind]:
        """Oldest first."""
        return self.records.get(kind, [])  # type: ignore[return-value]

    def last(self, kind: type[Kind]) -> Kind | None:
        records = self.all(kind)
        return records[-1] if records else None

    def draft(self, record: Revision | Proposed) -> Draft:
        return Draft.from_bytes(self.journal.blob(record.draft))

    def copied_to(self, journal: "Journal") -> "Work":
        """The same history in another journal, for when this one has become read-only."""
        for record in (record for kind in self.records.values() for record in kind):
            name = getattr(record, "draft", "") or getattr(record, "fingerprint", "")
            journal.add(record, [self.journal.blob(name)] if name else [])
        return journal.works[self.key]

    @property
    def sighting(self) -> Sighting:
        return self.all(Sighting)[-1]

    @property
    def latest(self) -> Revision | None:
        return self.last(Revision)

    @property
    def state(self) -> State:
        return State(self.latest.state) if self.latest else State.NEW

    @property
    def note(self) -> str:
        return note.text if (note := self.last(Note)) else ""

    @property
    def accepted(self) -> Revision | None:
        return self.latest if self.state == State.ACCEPTED else None

    @property
    def blind_acceptance(self) -> Revision | None:
        """The first acceptance, if the reader had been shown nothing but the image until then."""
        for revision in self.all(Revision):
            if revision.saw_proposal or revision.saw_reference:
                break
            if revision.state == State.ACCEPTED:
                return revision if revision.blind else None
        return None

    @property
    def counted(self) -> Revision | None:
        """The revision that counts for agreement between readers."""
        return None if self.state == State.EXCLUDED else self.blind_acceptance or self.accepted

    @property
    def ever_accepted(self) -> bool:
        return any(revision.state == State.ACCEPTED for revision in self.all(Revision))

    def is_independent(self, revision: Revision) -> bool:
        """Whether it was made without sight of a proposal, a reference or a colleague's outline."""
        history = self.all(Revision)
        earlier = history[: 1 + [r.uid for r in history].index(revision.uid)]
        start = max((n for n, r in enumerate(earlier) if r.tool == IMPORT), default=0)
        # Merely accepting an outline again does not make it depend on what was on the screen.
        made = next(n for n, r in enumerate(earlier) if n >= start and r.draft == revision.draft)
        return not any(r.saw_proposal or r.saw_reference for r in earlier[start : made + 1])

    def is_unchanged(self, revision: Revision) -> bool:
        proposed = self.last(Proposed)
        return proposed is not None and proposed.draft == revision.draft

    def is_confirmed(self, revision: Revision) -> bool:
        return any(record.draft == revision.draft for record in self.all(Confirmation))

    def has_taught(self, model: str) -> bool:
        return any(lesson.model == model and not lesson.held_out for lesson in self.all(Lesson))
