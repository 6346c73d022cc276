"""What readers do, as records that are appended and never changed."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeVar

from dermotrace.core.picture import Size, Spacing


class State(StrEnum):
    NEW = "new"
    EDITED = "edited"
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    EXCLUDED = "excluded"


class Origin(StrEnum):
    """Where an outline came from."""

    UNAIDED = "unaided"
    CORRECTED = "corrected"
    MODEL = "model"
    IMPORTED = "imported"
    CARRIED = "carried"


class Judgement(StrEnum):
    """What a second reader made of an outline."""

    APPROVED = "approved"
    CORRECTED = "corrected"
    SENT_BACK = "sent back"


@dataclass(frozen=True, kw_only=True)
class Record:
    """One thing that a reader did. A new kind is a subclass in this module.

    `image` is the key that joins one reader's records about one picture, or "" for a record about
    the whole study. `at` is for display only: `order` says which of two records is the later.
    Fields must survive JSON, with tuples for lists, and those in `BLOB_FIELDS` name a blob.
    """

    uid: str = field(default_factory=lambda: secrets.token_hex(10))
    at: float = field(default_factory=time.time)
    image: str = ""
    clock: int = 0

    @property
    def order(self) -> tuple[int, float, str]:
        """Sorts records oldest first, the same way on every computer."""
        return self.clock, self.at, self.uid


@dataclass(frozen=True, kw_only=True)
class Sighting(Record):
    """Where a picture was, and how to know it again. `fingerprint` names a blob."""

    path: str
    length: int
    modified: int
    digest: str
    fingerprint: str
    size: Size
    spacing: Spacing | None


@dataclass(frozen=True, kw_only=True)
class Proposed(Record):
    """Revision 0: what the model proposed when the reader first acted. `draft` names a blob."""

    draft: str
    model: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Styled(Record):
    """The reader's style moved the proposal with the uid `proposed`. `draft` is the model's own."""

    proposed: str
    draft: str
    threshold: float
    margin: float


@dataclass(frozen=True, kw_only=True)
class Revision(Record):
    """The state and draft after one action. `draft` names a blob, or is "" with no outline yet.

    `gesture` says that the action changed the outline, and `seconds` how long the reader took.
    `based_on` is the colleague's revision that a second reader was correcting.
    `origin` is given where an outline is brought in from elsewhere; `Work.origin` knows the rest.
    `follows` are the newest revisions that its writer had seen, and is filled in by the study.
    `labels` pairs the key of each label that was looked for with the blob of its draft.
    """

    tool: str
    state: str
    draft: str
    saw_proposal: bool = False
    saw_reference: bool = False
    blind: bool = False
    gesture: bool = False
    seconds: float = 0.0
    based_on: str = ""
    origin: str = ""
    follows: tuple[str, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()

    @property
    def outcome(self) -> tuple[object, ...]:
        """Equal for two revisions that leave the image the same."""
        return self.draft, self.state, self.labels


@dataclass(frozen=True, kw_only=True)
class Reconciled(Record):
    """The reader has been told of rival edits, and lets the later stand over these `revisions`."""

    revisions: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Turned(Record):
    """The file was rotated, and this work goes on, turned with it, under the key `to`."""

    to: str


@dataclass(frozen=True, kw_only=True)
class Note(Record):
    """`follows` is as for a `Revision`. None stands for all the earlier notes."""

    text: str
    follows: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Scale(Record):
    """`source` is "ruler", or "assumed" for a scale copied from another image.

    `copied_from` is the key of the work on that image, whose scale this one follows. One read from
    a ruler has the millimetres between its ticks as `tick`, and its `RulerKind` as `kind`.
    `follows` is as for a `Note`, and takes in every reader's scales.
    """

    spacing: Spacing | None
    source: str
    copied_from: str = ""
    tick: float = 0.0
    kind: tuple[float, ...] = ()
    follows: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Aligned(Record):
    """A hand-set alignment of two pictures, whose digests are `pair`. No `matrix` takes it back."""

    pair: str = ""
    matrix: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RecordFields(Record):
    """The fields that are printed on the study's pictures for the record."""

    names: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict(Record):
    """A second reader's word on one revision of a colleague's. `withdrawn` takes that word back.

    If it is not `approved`, they have `corrected` it in their own work, or else send it back.
    """

    revision: str
    approved: bool
    note: str = ""
    withdrawn: bool = False
    corrected: bool = False

    @property
    def judgement(self) -> Judgement:
        if self.approved:
            return Judgement.APPROVED
        return Judgement.CORRECTED if self.corrected else Judgement.SENT_BACK


@dataclass(frozen=True, kw_only=True)
class Settlement(Record):
    """The majority of these readers' `revisions` is final, as they agree at `dice` or better.

    One with no revisions takes that back.
    """

    revisions: tuple[str, ...] = ()
    dice: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Shown(Record):
    """The reader has seen the proposal, or a reference (which a colleague's outline counts as)."""

    proposal: bool = False
    reference: bool = False


@dataclass(frozen=True, kw_only=True)
class Lesson(Record):
    """A fine-tune used the image, for training or `held_out`. `model` is "" if none was adopted.

    If the model went on to learn from a held-out image after its check, `draft` names a blob: the
    outline that it drew before that, which later checks use.
    """

    held_out: bool
    model: str
    draft: str = ""


@dataclass(frozen=True, kw_only=True)
class Side(Record):
    """The side of the hold-out that a dataset export gave the image, for all readers."""

    held_out: bool


@dataclass(frozen=True, kw_only=True)
class Confirmation(Record):
    """The reader stands by a draft that a fine-tune set aside as a likely mistake.

    One that is `withdrawn` takes that back.
    """

    draft: str
    withdrawn: bool = False


@dataclass(frozen=True, kw_only=True)
class Rules(Record):
    """What a study fixes for all its readers.

    Attributes
    ----------
    blind
        References and colleagues' outlines are hidden.
    proposals
        Whether proposals are shown. None hides them if `blind`.
    until_closed
        What is hidden stays so until the study is `closed`, and not just until the reader accepts.
    model
        A hash, or "" for each reader's own.
    """

    blind: bool = False
    model: str = ""
    proposals: bool | None = None
    until_closed: bool = False
    closed: bool = False

    @property
    def shows_proposals(self) -> bool:
        return not self.blind if self.proposals is None else self.proposals


@dataclass(frozen=True, kw_only=True)
class Assignment(Record):
    """How the images are shared among readers, by their paths. See `Worklists`."""

    lists: tuple[tuple[str, tuple[str, ...]], ...] = ()
    left: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    overlap: float = 0.0
    repeats: float = 0.0


@dataclass(frozen=True, kw_only=True)
class FieldTable(Record):
    """Fields for some of the study's images, from the file `source`, or typed.

    `source` is "./" and the file's path if it was in the study's folder, and otherwise its name.
    The values are `packed` into the record, so that asking for them reads no file. A later record
    of the same `table` with nothing packed takes them back. `roles`, if given, are the names of
    the patient's, the lesion's and the date's field from here on.
    """

    table: str
    source: str
    packed: str
    roles: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Label(Record):
    """One of the things besides the lesion that a study's readers outline.

    Its `key` outlasts a change of `name`, and `number` gives its place and its colour. A label is
    `withdrawn` when its addition is undone.
    """

    key: str
    name: str
    number: int
    hidden: bool = False
    withdrawn: bool = False


KINDS = {kind.__name__.lower(): kind for kind in Record.__subclasses__()}
Kind = TypeVar("Kind", bound=Record)
Replacing = TypeVar("Replacing", Note, Scale)
BLOB_FIELDS = ("draft", "fingerprint")


def renewed(record: Kind) -> Kind:
    """The same facts as a new record, made now."""
    return replace(record, **vars(Record()))


def blob_names(records: Iterable[Record]) -> set[str]:
    """The blobs that the records need."""
    names = set[str]()
    for record in records:
        names.update(getattr(record, key, "") for key in BLOB_FIELDS)
        names.update(name for _, name in getattr(record, "labels", ()))
    return names - {""}


def heads_of(history: Sequence[Replacing]) -> list[Replacing]:
    """Of records that are oldest first, those that no later one has seen."""
    heads, seen = [], set[str]()
    for record in reversed(history):
        if record.uid not in seen:
            heads.append(record)
        if record.follows is None:
            break
        seen.update(record.follows)
    return heads[::-1]


def next_clock(seen: int, at: float) -> int:
    """The clock of a record made at the time `at`, by a writer who had seen clocks up to `seen`.

    It counts microseconds, so that time orders the records that did not see each other.
    """
    return max(seen + 1, round(at * 1e6))
