"""All that one reader did about one picture."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from operator import attrgetter
from typing import Protocol

from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import (
    Confirmation,
    Kind,
    Lesson,
    Note,
    Origin,
    Proposed,
    Reconciled,
    Record,
    Revision,
    Settlement,
    Shown,
    Side,
    Sighting,
    State,
    Styled,
    Turned,
    Verdict,
    heads_of,
)
from dermotrace.core.storage.review_folders import ReviewFolder

IMPORT, UNDO_IMPORT = "Import", "Undo the import"
BULK = "Accept in bulk"
CARRY = "Carry over"
BY_COLOUR, SNAP = "Outline by colour", "Snap to the pigment"
"""The tools in which the picture's colours, rather than the reader, place the border."""
BOOKKEEPING = frozenset({Sighting, Shown, Side})
"""Kinds that are stored without the reader having done anything to the image."""
_ORDER = attrgetter("order")
_state_called = cache(State)
_UNTOUCHED = Revision(tool="", state=State.NEW, draft="")


class RecordSource(Protocol):
    """What a `Work` knows of the journal that it is in."""

    reader: str
    review: ReviewFolder
    is_own: bool
    works: dict[str, "Work"]

    def add(self, record: Record, blobs: Iterable[bytes] = ()) -> None: ...

    def blob(self, name: str) -> bytes: ...

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]: ...


@dataclass(eq=False)
class Work:
    """One reader's records on one picture, by kind and in the order of the logical clock."""

    key: str
    journal: RecordSource
    records: dict[type, list[Record]] = field(default_factory=dict)
    _reading: tuple[int, Revision | None] = 0, None
    """The cached value of `reading`, with the number of revisions that it was found from."""

    def absorb(self, record: Record) -> None:
        insort(self.records.setdefault(type(record), []), record, key=_ORDER)

    def all(self, kind: type[Kind]) -> list[Kind]:
        """The records of one kind, oldest first."""
        return self.records.get(kind, [])  # type: ignore[return-value]

    def last(self, kind: type[Kind]) -> Kind | None:
        records = self.records.get(kind)
        return records[-1] if records else None  # type: ignore[return-value]

    def in_order(self) -> list[Record]:
        """The records of every kind, oldest first."""
        return sorted((r for kind in list(self.records.values()) for r in kind), key=_ORDER)

    def draft(self, record: Revision | Proposed | Styled | Lesson) -> Draft:
        return Draft.from_bytes(self.journal.blob(record.draft))

    @property
    def is_begun(self) -> bool:
        """Whether the reader has done more than look at the image."""
        return not BOOKKEEPING.issuperset(self.records)

    @property
    def was_turned(self) -> bool:
        """Whether all of it has been carried over to the rotated file."""
        return Turned in self.records and isinstance(self.in_order()[-1], Turned)

    @property
    def heads(self) -> list[Revision]:
        """The revisions that no later one has seen: just the latest, unless edits have crossed."""
        seen = {uid for revision in self.all(Revision) for uid in revision.follows}
        seen.update(uid for record in self.all(Reconciled) for uid in record.revisions)
        return [revision for revision in self.all(Revision) if revision.uid not in seen]

    @property
    def rivals(self) -> list[Revision]:
        """Edits that the latest has replaced without its writer having seen them."""
        if len(history := self.all(Revision)) < 2:
            return []
        standing = history[-1].outcome
        return [r for r in self.heads if r.state != State.NEW and r.outcome != standing]

    @property
    def plain_proposal(self) -> Proposed | Styled | None:
        """The stored proposal as the model drew it, before any style of the reader's."""
        proposed = self.last(Proposed)
        if not proposed or Styled not in self.records:
            return proposed
        plain = [styled for styled in self.all(Styled) if styled.proposed == proposed.uid]
        return plain[-1] if plain else proposed

    @property
    def sighting(self) -> Sighting:
        return self.all(Sighting)[-1]

    @property
    def latest(self) -> Revision | None:
        return self.last(Revision)

    @property
    def state(self) -> State:
        history = self.all(Revision)
        return _state_called(history[-1].state) if history else State.NEW

    @property
    def note(self) -> str:
        """The latest note. Any that it was written without seeing are joined to it."""
        texts = dict.fromkeys(note.text for note in heads_of(self.all(Note)) if note.text)
        return " / ".join(t for t in texts if not any(o != t and o.startswith(t) for o in texts))

    @property
    def accepted(self) -> Revision | None:
        return self.latest if self.state == State.ACCEPTED else None

    @property
    def blind_acceptance(self) -> Revision | None:
        """The last acceptance that was made blind, unless it was taken back while still blind.

        One for which not even a proposal had been shown comes before any other.
        """
        blind = [r for r in self.all(Revision) if r.blind and not r.saw_reference]
        if not blind or (blind[-1] is self.latest and self.state != State.ACCEPTED):
            return None
        accepted = [revision for revision in blind if revision.state == State.ACCEPTED]
        accepted = [revision for revision in accepted if not revision.saw_proposal] or accepted
        return accepted[-1] if accepted else None

    @property
    def counted(self) -> Revision | None:
        """The revision that stands for the reader, as when they are the reference."""
        return None if self.state == State.EXCLUDED else self.blind_acceptance or self.accepted

    @property
    def reading(self) -> Revision | None:
        """`counted`, for agreement: correcting a colleague's outline is no reading of one's own."""
        known = self._reading
        if known[0] != (count := len(self.all(Revision))):
            self._reading = known = count, self._find_reading()
        return known[1]

    @property
    def only_corrects(self) -> bool:
        """Whether the reader's first outline of the image was a correction of a colleague's."""
        first = next((r for r in self.all(Revision) if r.draft or r.based_on), None)
        return bool(first and first.based_on)

    @property
    def has_judged(self) -> bool:
        """Whether the reader has given a verdict or settled a consensus on the image."""
        return Verdict in self.records or Settlement in self.records

    @property
    def ever_accepted(self) -> bool:
        return any(revision.state == State.ACCEPTED for revision in self.all(Revision))

    def revisions_of(self, label: str = "") -> list[Revision]:
        """The revisions that changed the label with this key, or without a key, the lesion's.

        The lesion's are all but those that changed only labels.
        """
        found, before = [], _UNTOUCHED
        for revision in self.all(Revision):
            if label:
                concerns = dict(revision.labels).get(label) != dict(before.labels).get(label)
            else:
                redrawn = revision.draft != before.draft and (before.draft or not revision.gesture)
                concerns = revision.labels == before.labels or bool(redrawn)
            found += [revision] if concerns else []
            before = revision
        return found

    def origin(self, revision: Revision) -> Origin:
        """Where the outline of a revision came from."""
        making = self._making_of(revision)
        if self.is_unchanged(revision):
            return Origin.MODEL
        if self._is_carried(making):
            return Origin.CARRIED
        if making[0].tool == IMPORT and making[0].origin != Origin.MODEL:
            return Origin.IMPORTED
        aided = making[0].origin == Origin.MODEL or any(r.saw_proposal for r in making)
        return Origin.CORRECTED if aided else Origin.UNAIDED

    def is_independent(self, revision: Revision) -> bool:
        """Whether it was made without sight of a proposal, a reference or any other outline."""
        return not any(
            r.saw_proposal
            or r.saw_reference
            or r.origin in (Origin.MODEL, Origin.CORRECTED)
            or r.tool == CARRY
            for r in self._making_of(revision)
        )

    def had_colour_help(self, revision: Revision) -> bool:
        """Whether a tool that follows the picture's colours was used on the way to its outline."""
        return any(r.tool in (BY_COLOUR, SNAP) for r in self._making_of(revision))

    def is_unchanged(self, revision: Revision) -> bool:
        """Whether it is just as a model drew it: the proposal, or a model's imported mask."""
        proposed = self.last(Proposed)
        return (proposed is not None and proposed.draft == revision.draft) or any(
            r.origin == Origin.MODEL and r.draft == revision.draft for r in self.all(Revision)
        )

    def is_confirmed(self, revision: Revision) -> bool:
        """Whether the reader stands by this outline, which a fine-tune had doubted."""
        words = [record for record in self.all(Confirmation) if record.draft == revision.draft]
        return bool(words) and not words[-1].withdrawn

    def has_taught(self, model: str) -> bool:
        """Whether the model with this hash was fine-tuned on the image."""
        return Lesson in self.records and any(
            lesson.model == model and (not lesson.held_out or lesson.draft)
            for lesson in self.all(Lesson)
        )

    def _find_reading(self) -> Revision | None:
        own = list(takewhile(lambda revision: not revision.based_on, self.all(Revision)))
        if not own or self.state == State.EXCLUDED:
            return None
        return self.blind_acceptance or (own[-1] if own[-1].state == State.ACCEPTED else None)

    def _is_carried(self, making: list[Revision]) -> bool:
        """Whether the last of these grew from an earlier visit's outline that was not undone."""
        proposed = self.last(Proposed)
        known, carried = {"": False, proposed.draft if proposed else "": False}, False
        for revision in making:
            carried = known[revision.draft] = revision.tool == CARRY or known.get(
                revision.draft, carried
            )
        return carried

    def _making_of(self, revision: Revision) -> list[Revision]:
        """The revisions that led to its outline, from the last import on."""
        history = self.all(Revision)
        if history and history[0] is revision:
            return [revision]
        earlier = _less_undone_imports(history[: 1 + [r.uid for r in history].index(revision.uid)])
        start = max((n for n, r in enumerate(earlier) if r.tool == IMPORT), default=0)
        # Merely accepting an outline again does not make it depend on what was on the screen.
        made = next(n for n, r in enumerate(earlier) if n >= start and r.draft == revision.draft)
        return earlier[start : made + 1]


def _less_undone_imports(history: Iterable[Revision]) -> list[Revision]:
    """The history less each undone import, and less all between that import and its undo."""
    kept, imports = list[Revision](), list[int]()
    for revision in history:
        if revision.tool == IMPORT:
            imports.append(len(kept))
        elif revision.tool == UNDO_IMPORT and imports:
            del kept[imports.pop() :]
        kept.append(revision)
    return kept
