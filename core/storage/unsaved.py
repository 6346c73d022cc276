"""Work that could not be saved, kept in the user's own folder until its study is in reach."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.home import home
from dermotrace.core.storage import format_1
from dermotrace.core.storage.naming import computer_id, reader_tag, store_name
from dermotrace.core.storage.records import Record, blob_names
from dermotrace.core.storage.review_folders import ReviewFolder, ids_in, shows
from dermotrace.core.storage.store import Store


@dataclass(frozen=True)
class Spool:
    """A file of records that wait to be saved in `review`, as that was when the save failed."""

    store: Store
    reader: str
    review: ReviewFolder
    records: Sequence[Record]

    def blobs(self) -> dict[str, bytes]:
        return self.store.blobs(blob_names(self.records))

    def belongs_to(self, review: ReviewFolder) -> bool:
        """Whether this is the same study: by its id, or by its path and its images together."""
        was = self.review
        if was.path == review.path and (not was.ids or shows(review.root, was.sample)):
            return review.is_present
        if was.root == review.root and was.is_present:  # it has become read-only, or writable
            return True
        # A copy of the folder has the same id, and gets nothing while the original is there.
        return bool(was.ids & review.ids) and (was.path == review.path or not was.is_present)


def keep(
    reader: str, review: ReviewFolder, records: Sequence[Record], blobs: Mapping[str, bytes]
) -> Path:
    """Write a spool. Each gets a file of its own, so that two windows never delete each other's."""
    path = home() / "unsaved" / f"{secrets.token_hex(8)}.sqlite"
    path.parent.mkdir(exist_ok=True)
    about = {
        "reader": reader,
        "root": str(review.root),
        "target": str(review.path / store_name(reader_tag(reader), computer_id())),
        "ids": sorted(review.ids),
        "sample": review.sample,
        "inode": review.inode,
    }
    Store(path).append(about, records, blobs)
    return path


def spools() -> Iterator[Spool]:
    """Every spool that waits on this computer."""
    for path in sorted((home() / "unsaved").glob("*.sqlite")):
        with suppress(UserError):
            snapshot = (store := Store(path)).read()
            if about := snapshot.about:
                place = Path(about["target"]).parent
                review = ReviewFolder(
                    Path(about.get("root", place.parent)),
                    place,
                    frozenset(about.get("ids", ())),
                    about.get("sample", ()),
                    about.get("inode", 0),
                )
                records = snapshot.records
                if "ids" not in about and (target := Store(Path(about["target"]))).path.is_file():
                    records = format_1.continued(target.read().records, records)
                yield Spool(store, about["reader"], review, records)


def retry_unsaved() -> list[Path]:
    """Save what failed to save earlier, in any study. Returns the folders still out of reach."""
    waiting = []
    for spool in spools():
        review = spool.review
        if not review.ids and os.path.isdir(review.path):  # noqa: PTH112 - never raises
            review.ids = ids_in(review.path)
        if not review.is_present and (moved := review.find_moved()):
            review.move(*moved)
        waiting.append(review.root)
        if review.is_present:
            with suppress(UserError, OSError):
                target = Store(review.path / store_name(reader_tag(spool.reader), computer_id()))
                target.append({"reader": spool.reader}, spool.records, spool.blobs())
                spool.store.path.unlink(missing_ok=True)
                waiting.pop()
    return waiting
