"""What readers do, as records that are appended and never changed."""

import secrets
import time
from dataclasses import dataclass, field
from enum import StrEnum

from dermotrace.core.picture import Size, Spacing


class State(StrEnum):
    NEW = "new"
    EDITED = "edited"
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    EXCLUDED = "excluded"


@dataclass(frozen=True, kw_only=True)
class Record:
    """`image` is the key that joins one reader's records about one picture."""

    uid: str = field(default_factory=lambda: secrets.token_hex(10))
    at: float = field(default_factory=time.time)
    image: str = ""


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
class Revision(Record):
    """The state and draft after one action. `draft` names a blob, or is "" with no outline yet.

    `gesture` says that the action changed the outline, and `seconds` how long the reader took.
    `based_on` is the colleague's revision that a second reader was correcting.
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


@dataclass(frozen=True, kw_only=True)
class Note(Record):
    text: str


@dataclass(frozen=True, kw_only=True)
class Scale(Record):
    """`source` is "ruler", or "assumed" for a scale copied from another image."""

    spacing: Spacing | None
    source: str


@dataclass(frozen=True, kw_only=True)
class Verdict(Record):
    """A second reader's word on one revision of a colleague's. `withdrawn` takes that word back."""

    revision: str
    approved: bool
    note: str = ""
    withdrawn: bool = False


@dataclass(frozen=True, kw_only=True)
class Shown(Record):
    """The reader has seen the proposal, or a reference (which a colleague's outline counts as)."""

    proposal: bool = False
    reference: bool = False


@dataclass(frozen=True, kw_only=True)
class Lesson(Record):
    """A fine-tune used the image, for training or `held_out`. `model` is "" if none was adopted."""

    held_out: bool
    model: str


@dataclass(frozen=True, kw_only=True)
class Confirmation(Record):
    """The reader stands by a draft that a fine-tune set aside as a likely mistake."""

    draft: str


@dataclass(frozen=True, kw_only=True)
class Rules(Record):
    """What a study fixes for all its readers. `model` is a hash, or "" for each reader's own."""

    blind: bool = False
    model: str = ""


KINDS = {kind.__name__.lower(): kind for kind in Record.__subclasses__()}
