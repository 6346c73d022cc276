"""Every reader's journals on one folder of images, and on the folders above and below it."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images.listing import REVIEW_FOLDER, Listing
from dermotrace.core.settings import about_folder, remember_folder
from dermotrace.core.storage import review_folders, unsaved
from dermotrace.core.storage.history import RecordSource, Work
from dermotrace.core.storage.journal import Journal
from dermotrace.core.storage.naming import ANY_STORE, computer_id, reader_tag
from dermotrace.core.storage.records import Record, next_clock
from dermotrace.core.storage.review_folders import ReviewFolder
from dermotrace.core.storage.store import Unavailable


class Archive:
    """Finds the stores, keeps the logical clock, and saves what `reader` adds.

    `review` is the opened folder's own review folder, and `places` are all that were read.
    """

    def __init__(self, folder: Path, reader: str) -> None:
        self.reader, self.computer = reader, computer_id()
        review_folders.reclaim(folder)
        self.review = ReviewFolder.of(folder)
        self.places: list[Path] = []
        self.problems: list[str] = []
        self._tag = reader_tag(reader)
        self._reviews = [self.review]
        self._journals: dict[tuple[ReviewFolder, str], Journal] = {}
        self._looking = threading.RLock()

    @property
    def journals(self) -> list[Journal]:
        return list(self._journals.values())

    def follow_rename(self) -> bool:
        """Find the folder again if it has been renamed. Returns whether it had."""
        with self._looking:
            if moved := self.review.find_moved():
                _carry_settings(self.review.root, *moved)
                for review in self._reviews:
                    review.move(*moved)
            return bool(moved)

    def refresh(self, listing: Listing) -> bool:
        """Take in what has been saved since, by anyone. Returns whether there was anything."""
        with self._looking:
            self.problems = self._prepare(listing.images)
            found = review_folders.places_for(self.review.root, listing.reviewed)
            self.places = [place for places in found.values() for place in places]
            news = False
            for root, places in found.items():
                review, stores = self._review_of(root), _stores_in(places)
                for tag in sorted({self._tag, *stores}):
                    news |= self._refresh_journal(review, tag, stores[tag])
            return news

    def add(self, journal: RecordSource, record: Record, blobs: Iterable[bytes] = ()) -> None:
        """Add a record as later than every one that has been seen, whatever the time of day."""
        seen = max(other.clock for other in self.journals)
        journal.add(replace(record, clock=next_clock(seen, record.at)), blobs)

    def journal_for(self, name: str) -> Journal:
        """The journal for new work on an image: that of the deepest reviewed folder it is in."""
        folder = self.review.root
        below = [
            journal
            for journal in self.journals
            if journal.is_own
            and folder in journal.root.parents
            and (folder / name).is_relative_to(journal.root)
            and self.can_write(journal)
        ]
        default = self._journals[self.review, self._tag]
        return max(below, key=lambda journal: len(journal.root.parts), default=default)

    def journal_of(self, work: Work) -> Journal:
        return next(journal for journal in self.journals if journal is work.journal)

    def can_write(self, journal: RecordSource) -> bool:
        """False for a read-only folder above or below: new work on it goes with the opened one."""
        review = journal.review
        return review is self.review or review.path.name == REVIEW_FOLDER

    def save(self) -> None:
        """Flush every journal. Raises `NotSaved` if anything could not be written."""
        waiting = [journal for journal in self.journals if journal.unsaved]
        if waiting:
            self.follow_rename()
        errors = []
        for journal in waiting:
            try:
                journal.flush()
            except UserError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def keep_safe(self) -> None:
        for journal in self.journals:
            journal.keep_safe()

    def back_up(self) -> None:
        for journal in self.journals:
            if journal.is_own and self.can_write(journal):
                journal.back_up()

    def _prepare(self, images: Sequence[str]) -> list[str]:
        """Give the study its id, or raise if the folder is no longer the one that was opened."""
        review = self.review
        beside = review.path == review.root / REVIEW_FOLDER
        lost = bool(review.ids) and not review.is_present
        if lost and beside and not review_folders.shows(review.root, review.sample):
            raise Unavailable(f"{review.root} has been moved, or cannot be reached just now.")
        if lost and review.path not in (
            review.root / REVIEW_FOLDER,
            review_folders.own_place(review.root),
        ):
            return [f"Your work on this folder is kept in {review.path}, which cannot be reached."]
        review.sample = review_folders.sample_of(review.root, images) or review.sample
        with suppress(OSError):
            if images and (lost or not review.ids):
                review.create()
            if images and not beside:
                review_folders.secure_pointer(review)
        review.ids |= review_folders.ids_in(review.path)
        return []

    def _review_of(self, root: Path) -> ReviewFolder:
        for review in self._reviews:
            if review.root == root:
                return review
        self._reviews.append(review := ReviewFolder.of(root))
        return review

    def _refresh_journal(self, review: ReviewFolder, tag: str, paths: list[Path]) -> bool:
        known = self._journals.get((review, tag))
        journal = known or Journal(review, tag, self.computer, self.reader * (tag == self._tag))
        news = journal.refresh(paths)
        if not known and journal.is_own:
            for spool in unsaved.spools():
                if reader_tag(spool.reader) == tag and spool.belongs_to(review):
                    with suppress(UserError):
                        journal.adopt(spool)
        self._journals[review, tag] = journal
        self.problems += journal.problems
        return news


def _stores_in(places: Sequence[Path]) -> defaultdict[str, list[Path]]:
    """The store files in these folders, by reader's tag. A backup counts if its store has gone."""
    stores = defaultdict(list)
    for place in places:
        with suppress(PermissionError):
            names = set(os.listdir(place))  # noqa: PTH208
            for name in sorted(names):
                match = ANY_STORE.fullmatch(name)
                if match and not (match["backup"] and name.removesuffix(".backup") in names):
                    stores[match["tag"]].append(place / name)
    return stores


def _carry_settings(folder: Path, old: Path, new: Path) -> None:
    """Copy a renamed folder's settings, such as its reference, to its new path."""
    if facts := about_folder(folder):
        kind, value = facts.get("reference") or ("", "")
        if kind == "folder" and Path(value).is_relative_to(old):
            facts["reference"] = [kind, str(new / Path(value).relative_to(old))]
        remember_folder(new / folder.relative_to(old), **facts)
