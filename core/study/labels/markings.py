"""What a reader has marked of each label on one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Revision
from dermotrace.core.storage.store import blob_name


@dataclass(frozen=True)
class Marking:
    """One label's draft, with the blob that stores it. An empty outline says that it is absent.

    Every revision names all of an image's labels, so the blob is made once and then passed on.
    """

    name: str
    draft: Draft = field(compare=False)
    blob: bytes = field(compare=False, repr=False)

    @classmethod
    def of(cls, draft: Draft) -> "Marking":
        return cls(blob_name(blob := draft.to_bytes()), draft, blob)

    @classmethod
    def stored(cls, work: Work, name: str) -> "Marking":
        return cls(name, Draft.from_bytes(blob := work.journal.blob(name)), blob)


Markings = Mapping[str, Marking]
"""By label's key. A label that is not among them has not been looked for."""


def markings_of(work: Work, revision: Revision) -> dict[str, Marking]:
    return {key: Marking.stored(work, name) for key, name in revision.labels}
