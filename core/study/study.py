"""A folder of images under review, with every reader's work on it."""

import hashlib
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dermotrace.core.errors import UserError
from dermotrace.core.images.listing import Listing, canonical, scan
from dermotrace.core.images.read import read_header, read_preview
from dermotrace.core.picture import Header, Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.settings import default_reader
from dermotrace.core.storage import review_folders
from dermotrace.core.storage.cache import Cache, Index
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.journal import Journal, reader_key, store_name
from dermotrace.core.storage.records import Record, Revision, Rules, Scale, Sighting, State, Verdict
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.identity import Identity, stamp_of
from dermotrace.core.study.relinking import Placement, path_in

NO_RULES = Rules()


class Study:
    """Seen by one reader, the only one whose file it writes. Any thread may use it."""

    def __init__(self, folder: Path, reader: str | None = None) -> None:
        self.folder = folder.resolve()
        self.reader = " ".join((default_reader() if reader is None else reader).split())
        if not self.reader:
            raise UserError("A reader needs a name.")
        self.listing = Listing()
        self.problems: list[str] = []
        self._journals: dict[Path, Journal] = {}
        self._placement = Placement()
        self._lock = threading.RLock()
        self._own = reader_key(self.reader)
        self.refresh()
        self.index = Index(self.review_folder / "index.sqlite")
        self.cache = Cache(self.review_folder / "cache")

    @classmethod
    def settled(cls, folder: Path, reader: str | None = None) -> "Study":
        """Opened, and with the work on renamed or changed files already found."""
        study = cls(folder, reader)
        study.settle()
        return study

    @property
    def names(self) -> list[str]:
        return self.listing.images

    @property
    def readers(self) -> list[str]:
        """Everyone with work here, and this reader."""
        known = {reader_key(j.reader): j.reader for j in self._all_journals() if j.works}
        return sorted((known | {self._own: self.reader}).values(), key=str.casefold)

    @property
    def colleagues(self) -> list[str]:
        return [reader for reader in self.readers if reader != self.reader]

    @property
    def missing(self) -> list[Work]:
        """Work whose image is no longer in the folder."""
        return [work for work in self._placement.missing if work.latest]

    @property
    def is_settled(self) -> bool:
        """Whether `settle` has nothing to look for."""
        return not (self._placement.unsure or self._placement.missing)

    @property
    def rules(self) -> Rules:
        given = [journal.rules for journal in self._all_journals() if journal.rules]
        return max(given, key=lambda rules: rules.at, default=NO_RULES)

    @property
    def unsaved(self) -> bool:
        return any(journal.unsaved for journal in self._all_journals())

    def work(self, name: str, reader: str | None = None) -> Work | None:
        return self.works(reader).get(name)

    def works(self, reader: str | None = None) -> dict[str, Work]:
        """By image name. Copy it before looping over it off the thread that edits."""
        return self._placement.works.get(reader_key(reader) if reader else self._own, {})

    def works_on(self, name: str) -> list[Work]:
        return [own[name] for own in list(self._placement.works.values()) if name in own]

    def state(self, name: str) -> State:
        return work.state if (work := self.work(name)) else State.NEW

    def verdicts(self, name: str, revision: Revision | None) -> dict[str, Verdict]:
        """Each second reader's last word on a revision. A later edit is another revision."""
        last = {
            work.journal.reader: verdict
            for work in self.works_on(name)
            for verdict in work.all(Verdict)
            if revision and verdict.revision == revision.uid
        }
        return {reader: verdict for reader, verdict in last.items() if not verdict.withdrawn}

    def scale(self, name: str, header: Header | None = None) -> tuple[Spacing | None, str]:
        """Millimetres per pixel, if known, and its source: "ruler", "assumed" or "DICOM"."""
        works = self.works_on(name)
        given = [scale for work in works if (scale := work.last(Scale))]
        if given and (newest := max(given, key=lambda scale: scale.at)).spacing:
            return newest.spacing, newest.source
        spacing = (header or (works[0].sighting if works else self.header(name))).spacing
        return spacing, "DICOM" if spacing else ""

    def file_key(self, name: str) -> str:
        """Names the file as it is now, for the index and the cache."""
        return ascii((canonical(name), stamp_of(f"{self.folder}/{name}")))

    def header(self, name: str) -> Header:
        """With the patient's ID reduced to a code, as it goes into the index."""

        def find() -> list[Any]:
            header = read_header(self.folder / name)
            patient = header.patient and blob_name(header.patient.encode())[:8]
            return [header.size, header.spacing, patient, header.camera, header.uid]

        size, spacing, *rest = self.index.remember("header", self.file_key(name), find)
        return Header(tuple(size), spacing and tuple(spacing), *rest)

    def identify(self, name: str) -> Identity:
        def find() -> list[str]:
            identity = Identity.of(self.folder, name, read_preview(self.folder / name))
            return [identity.digest, identity.fingerprint.hex()]

        digest, colours = self.index.remember("identity", self.file_key(name), find)
        stamp = stamp_of(self.folder / name) or (0, 0)
        return Identity(name, stamp, digest, self.header(name), bytes.fromhex(colours))

    def recognise(self, identity: Identity) -> bool:
        """Make sure that the work under a name is on this picture. Returns whether any moved."""
        with self._lock:
            return self._placement.settle(identity)

    def settle(self, progress: Progress = quietly) -> None:
        """Look at the pixels of changed files, and search the others for missing work."""
        doubtful = sorted(self._placement.unsure)
        for done, name in enumerate(doubtful):
            progress(done, len(doubtful))
            with suppress(UserError):
                self.recognise(self.identify(name))
        lengths = {work.sighting.length for work in self._placement.missing}
        names = self.names if lengths else []
        likely_first = sorted(
            names, key=lambda n: (stamp_of(self.folder / n) or (0,))[0] not in lengths
        )
        for done, name in enumerate(likely_first):
            progress(done, len(names))
            if not (missing := list(self._placement.missing)):
                break
            sizes = {w.sighting.size for w in missing if not self.work(name, w.journal.reader)}
            with suppress(UserError):
                if sizes and self.header(name).size in sizes:
                    self.recognise(self.identify(name))
        self.index.flush()

    def refresh(self, *, quickly: bool = False) -> bool:
        """Take in added, renamed and removed files, and what colleagues have done.

        Returns whether there was any of that. If not, `quickly` skips the look for changed files.
        """
        listing = scan(self.folder)
        news = listing != self.listing
        found = review_folders.places_for(self.folder, listing.reviewed)
        self.review_folder = review_folders.review_folder(self.folder)
        self.review_folders = list(found)
        problems = list(listing.problems)
        for place, root in found.items():
            own = place / store_name(self.reader)
            for path in {own, *place.glob("reader-*.sqlite")}:
                journal = self._journals.get(path) or Journal(
                    path, root, self.reader if path == own else ""
                )
                try:
                    news |= journal.refresh()
                except UserError as error:
                    if path == own:
                        raise
                    problems.append(f"A colleague's work is not shown. {error}")
                if path == own and path not in self._journals:
                    journal.adopt_unsaved()
                self._journals[path] = journal
        if quickly and not news:
            return False
        with self._lock:
            placement = Placement(self._placement.verified)
            placement.place(self.folder, listing.images, self._all_journals())
            self.listing, self.problems, self._placement = listing, problems, placement
        return news

    def record(self, identity: Identity, record: Record, blobs: Iterable[bytes] = ()) -> Work:
        """Add to this reader's work on an image. It is on disk after the next `save`."""
        with self._lock:
            with suppress(UserError):  # a store that is out of reach must not cost the record
                self.recognise(identity)
            work = self.work(identity.name)
            journal = self._journal_for(identity.name)
            if work and not self._can_write(work.journal):
                work = work.copied_to(journal)
            journal = work.journal if work else journal
            path = path_in(journal, self.folder, identity.name)
            # The key comes from the file, so that two windows agree on it.
            key = (
                work.key
                if work
                else hashlib.sha256(os.fsencode(identity.digest + path)).hexdigest()[:20]
            )
            seen = work and work.sighting
            if not seen or (seen.path, (seen.length, seen.modified)) != (path, identity.stamp):
                journal.add(_sighting(key, path, identity), [identity.fingerprint])
            journal.add(replace(record, image=key), blobs)
            self._placement.works[self._own][identity.name] = journal.works[key]
            return journal.works[key]

    def set_rules(self, rules: Rules) -> None:
        self._journal_for("").add(rules)

    def save(self) -> None:
        """Raises `NotSaved` if anything could not be written."""
        errors = []
        for journal in self._all_journals():
            try:
                journal.flush()
            except UserError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def back_up(self) -> None:
        for journal in self._own_journals():
            if journal.store.path.exists() and self._can_write(journal):
                journal.store.back_up()

    def _all_journals(self) -> list[Journal]:
        return list(self._journals.values())

    def _own_journals(self) -> list[Journal]:
        return [j for j in self._all_journals() if j.store.path.name == store_name(self.reader)]

    def _can_write(self, journal: Journal) -> bool:
        place = journal.store.path.parent
        return not place.exists() or review_folders.is_writable(place)

    def _journal_for(self, name: str) -> Journal:
        """That of the deepest reviewed folder around the image, so that work travels with it."""
        below = [
            journal
            for journal in self._own_journals()
            if self.folder in journal.root.parents
            and (self.folder / name).is_relative_to(journal.root)
            and self._can_write(journal)
        ]
        default = self._journals[self.review_folder / store_name(self.reader)]
        return max(below, key=lambda journal: len(journal.root.parts), default=default)


def _sighting(key: str, path: str, identity: Identity) -> Sighting:
    return Sighting(
        image=key,
        path=path,
        length=identity.stamp[0],
        modified=identity.stamp[1],
        digest=identity.digest,
        fingerprint=blob_name(identity.fingerprint),
        size=identity.header.size,
        spacing=identity.header.spacing,
    )
