"""A folder of images under review, with every reader's work on it."""

import hashlib
import os
import threading
from collections import Counter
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
from dermotrace.core.storage.archive import Archive
from dermotrace.core.storage.cache import Cache, Index
from dermotrace.core.storage.history import Kind, Work
from dermotrace.core.storage.journal import Journal
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import (
    Record,
    Revision,
    Rules,
    Scale,
    State,
    Verdict,
    blob_names,
)
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.identity import NO_STAMP, Identity, Stamp, digest_of, stamp_of
from dermotrace.core.study.relinking import Placement, last_name, path_in

NO_RULES = Rules()


class Study:
    """A folder of images, opened for one reader. Any thread may use it.

    It shows every reader's work, and adds only to this reader's. `folder` follows a rename.
    """

    def __init__(self, folder: Path, reader: str | None = None) -> None:
        self.reader = " ".join((default_reader() if reader is None else reader).split())
        if not self.reader:
            raise UserError("A reader needs a name.")
        self.listing = Listing()
        self.problems: list[str] = []
        self._archive = archive = Archive(folder.resolve(), self.reader)
        self._placement = Placement()
        self._looks: dict[str, Identity] = {}
        self._recent: dict[str, Stamp] = {}
        self._listed = self.folder
        self._lock = threading.RLock()
        self._own = reader_key(self.reader)
        self.index = Index(lambda: self.review_folder / f"index-{archive.computer}.sqlite")
        self.cache = Cache(lambda: self.review_folder / "cache")
        self.refresh()

    @classmethod
    def settled(cls, folder: Path, reader: str | None = None) -> "Study":
        """Opened, and with the work on renamed or changed files already found."""
        study = cls(folder, reader)
        study.settle()
        return study

    @property
    def folder(self) -> Path:
        return self._archive.review.root

    @property
    def review_folder(self) -> Path:
        """Where new work is written."""
        return self._archive.review.path

    @property
    def review_folders(self) -> list[Path]:
        """Every folder that holds work on these images."""
        return self._archive.places

    @property
    def needs_a_place(self) -> bool:
        """Whether the folder is read-only, and nobody has said yet where its work should go."""
        return review_folders.is_undecided(self._archive.review)

    @property
    def names(self) -> list[str]:
        return self.listing.images

    @property
    def readers(self) -> list[str]:
        """Everyone with work here, and this reader."""
        journals = [j for j in self._archive.journals if any(w.is_begun for w in j.all_works())]
        known = {reader_key(journal.reader): journal.reader for journal in journals}
        return sorted((known | {self._own: self.reader}).values(), key=str.casefold)

    @property
    def colleagues(self) -> list[str]:
        return [reader for reader in self.readers if reader != self.reader]

    @property
    def missing(self) -> list[Work]:
        """Work whose picture is no longer in the folder, unless it was turned with its file."""
        return [work for work in self.sought if work.latest]

    @property
    def unplaced(self) -> list[Work]:
        """All work that has no image, whether or not it holds an outline."""
        return list(self._placement.missing)

    @property
    def sought(self) -> list[Work]:
        """The unplaced work that is worth a search. The rest is found when its image is shown."""
        return [work for work in self.unplaced if work.is_begun and not work.was_turned]

    @property
    def conflicts(self) -> list[str]:
        """The images whose outline this reader edited twice, without seeing the other edit."""
        return [name for name, work in dict(self.works()).items() if work.rivals]

    @property
    def is_settled(self) -> bool:
        """Whether `settle` has nothing to look for."""
        return not (self._placement.unsure or self.sought)

    @property
    def rules(self) -> Rules:
        return self.newest(Rules) or NO_RULES

    @property
    def study_wide(self) -> list[Work]:
        """The records that concern no one image, for each reader in each folder that has any."""
        return [journal.study_wide for journal in self._archive.journals]

    @property
    def unsaved(self) -> bool:
        return any(journal.unsaved for journal in self._archive.journals)

    def work(self, name: str, reader: str | None = None) -> Work | None:
        return self.works(reader).get(name)

    def works(self, reader: str | None = None) -> dict[str, Work]:
        """By image name. Copy it before looping over it off the thread that edits."""
        return self._placement.works.get(reader_key(reader) if reader else self._own, {})

    def works_on(self, name: str) -> list[Work]:
        """Every reader's work on an image."""
        return [work for own in list(self._placement.works.values()) if (work := own.get(name))]

    def name_of(self, key: str) -> str | None:
        """What the image of the work with this key is called now. None if it is missing."""
        name = self._placement.names.get(key, "")
        return name if any(work.key == key for work in self.works_on(name)) else None

    def last_name_of(self, work: Work) -> str:
        """What the image of some missing work was last called, with accents spelled one way."""
        name = self._placement.verified.get(work, ("",))[0]
        return canonical(name) or last_name(work, self.folder)

    def history(self, kind: type[Kind], name: str = "") -> list[tuple[str, Kind]]:
        """Every reader's records of one kind, with their names, oldest first by the logical clock.

        They are those on one image or, without a `name`, those on the study as a whole.
        """
        works = self.works_on(name) if name else self.study_wide
        signed = [(work.journal.reader, record) for work in works for record in work.all(kind)]
        return sorted(signed, key=lambda pair: pair[1].order)

    def newest(self, kind: type[Kind], name: str = "") -> Kind | None:
        """The last record in `history`."""
        history = self.history(kind, name)
        return history[-1][1] if history else None

    def state(self, name: str) -> State:
        return work.state if (work := self.work(name)) else State.NEW

    def verdicts(self, name: str, revision: Revision | None) -> dict[str, Verdict]:
        """Each second reader's last word on a revision. A later edit is another revision."""
        last = {
            reader: verdict
            for reader, verdict in self.history(Verdict, name)
            if revision and verdict.revision == revision.uid
        }
        return {reader: verdict for reader, verdict in last.items() if not verdict.withdrawn}

    def scale(self, name: str, header: Header | None = None) -> tuple[Spacing | None, str]:
        """Millimetres per pixel, if known, and its source: "ruler", "assumed" or "DICOM".

        A DICOM file's is read from the file as it is now, and a copied one from its source.
        """
        return self._scale(name, header, set())

    def file_key(self, name: str) -> str:
        """Names the file as it is now, for the index and the cache."""
        return _file_key(name, stamp_of(f"{self.folder}/{name}"))

    def header(self, name: str) -> Header:
        """With the patient's ID reduced to a code, as it goes into the index."""

        def find() -> list[Any]:
            header = read_header(self.folder / name)
            patient = header.patient and blob_name(header.patient.encode())[:8]
            return [header.size, header.spacing, patient, header.camera, header.uid]

        size, spacing, *rest = self.index.remember("header", self.file_key(name), find)
        return Header(tuple(size), spacing and tuple(spacing), *rest)

    def identify(self, name: str) -> Identity:
        """The file as it is now. It is read only if its stamp is new."""
        stamp = stamp_of(self.folder / name) or NO_STAMP
        digest, colours = self.index.remember(
            "identity", _file_key(name, stamp), lambda: self._read_identity(name, stamp)
        )
        return Identity(name, stamp, digest, self.header(name), bytes.fromhex(colours))

    def look(self, name: str) -> Identity:
        """Read the file's bytes, whatever its stamp says, and `recognise` it."""
        path = self.folder / name
        stamp, digest = stamp_of(path) or NO_STAMP, digest_of(path)
        key = _file_key(name, stamp)
        if self.index.of_kind("identity").get(key, [""])[0] != digest:
            self.index.of_kind("header").pop(key, None)
            same = [work for work in self.works_on(name) if work.sighting.digest == digest]
            colours = same[0].journal.blob(same[0].sighting.fingerprint) if same else b""
            facts = [digest, colours.hex()] if colours else self._read_identity(name, stamp)
            self.index.put("identity", key, facts)
        self.recognise(identity := self.identify(name))
        return identity

    def recognise(self, identity: Identity) -> bool:
        """Make sure that the work under a name is on this picture. Returns whether any moved."""
        with self._lock:
            if self._is_outdated(identity):
                return False
            detached = self._placement.detach(identity)
            self._looks[identity.name] = identity
            if detached:  # the next refresh is to tell of it
                self._recent[identity.name] = NO_STAMP
            return self._placement.attach(identity) or detached

    def settle(self, progress: Progress = quietly) -> None:
        """Look at the pixels of changed files, and search the others for missing work."""
        stamps = {name: stamp_of(f"{self.folder}/{name}") or NO_STAMP for name in self.names}
        # Files of one length and time could have been swapped without any sign.
        alike = Counter(stamp[:2] for stamp in stamps.values())
        twins = {n for n, stamp in stamps.items() if alike[stamp[:2]] > 1 and self.works_on(n)}
        doubtful = sorted(self._placement.unsure | twins)
        for done, name in enumerate(doubtful):
            progress(done, len(doubtful))
            with suppress(UserError):
                self.recognise(self.identify(name))
        sought = self.sought
        lengths = {work.sighting.length for work in sought}
        sizes = {work.sighting.size for work in sought}
        likely_first = sorted(stamps, key=lambda name: stamps[name][0] not in lengths)
        readers = {work.journal.reader for work in sought}
        for done, name in enumerate(likely_first):
            while sought and sought[-1] not in self._placement.missing:
                sought.pop()
            if not sought:
                break
            progress(done, len(stamps))
            with suppress(UserError):
                is_free = not all(self.work(name, reader) for reader in readers)
                if is_free and self.header(name).size in sizes:
                    self.recognise(self.identify(name))
        self.index.flush()

    def refresh(self, *, quickly: bool = False) -> bool:
        """Take in added, renamed and removed files, and what has been saved by others.

        Returns whether there was any of that. If not, `quickly` skips the look for changed files.
        """
        self._archive.follow_rename()
        listing = scan(self.folder)
        news = self._archive.refresh(listing)
        news |= (listing.images, listing.masks) != (self.listing.images, self.listing.masks)
        problems = listing.problems + self._archive.problems
        news |= problems != self.problems or self._has_changed_under_us()
        if quickly and not news:
            return False
        worked = {name for own in list(self._placement.works.values()) for name in list(own)}
        stamps = {name: stamp_of(f"{self.folder}/{name}") for name in worked}  # not under the lock
        with self._lock:
            placement = Placement(self._placement.verified, self._placement.refuted)
            placement.place(self.folder, listing.images, self._archive.journals, stamps)
            self.listing, self.problems, self._placement = listing, problems, placement
        return news

    def record(self, identity: Identity, record: Record, blobs: Iterable[bytes] = ()) -> Work:
        """Add to this reader's work on a picture. It is on disk after the next `save`.

        If the file has become another picture since, the record stays with the old one.
        """
        with self._lock:
            work = self.begin(identity)
            if isinstance(record, Revision):
                record = replace(record, follows=tuple(head.uid for head in work.heads))
            self._archive.add(work.journal, replace(record, image=work.key), blobs)
            return work

    def begin(self, identity: Identity) -> Work:
        """This reader's work on a picture, which is started if there is none."""
        with self._lock:
            name, placement = identity.name, self._placement
            if outdated := self._is_outdated(identity):
                candidates = [*placement.missing.on(identity), *self.works().values()]
                own = (w for w in candidates if w.journal.is_own)
                work = next((w for w in own if w.sighting.digest == identity.digest), None)
            else:
                with suppress(UserError):  # a store that is out of reach must not cost the record
                    self.recognise(identity)
                work = self.work(name)
            if work and outdated and self._archive.can_write(work.journal):
                return work
            work = self._sighted(identity, work)
            if outdated:
                placement.missing.add(work)
            else:
                placement.put(work, name)
            placement.verified[work] = name, identity.stamp
            self._recent.setdefault(name, identity.stamp)
            return work

    def add(self, record: Record, blobs: Iterable[bytes] = ()) -> None:
        """Add a record that concerns the whole study. It is on disk after the next `save`."""
        with self._lock:
            self._archive.add(self._archive.journal_for(""), replace(record, image=""), blobs)

    def add_to(self, key: str, record: Record, blobs: Iterable[bytes] = ()) -> None:
        """Add to this reader's work with that key, wherever its image is now. No file is read."""
        with self._lock:
            holders = [j for j in self._archive.journals if j.is_own and key in j.works]
            if not holders:
                raise UserError(f"{self.reader}'s work is no longer in {self.folder}.")
            journal = max(holders, key=self._archive.can_write)
            self._archive.add(journal, replace(record, image=key), blobs)

    def set_rules(self, rules: Rules) -> None:
        fresh = Record()
        self.add(replace(rules, uid=fresh.uid, at=fresh.at))

    def save(self) -> None:
        """Raises `NotSaved` if anything could not be written."""
        self._archive.save()

    def follow_rename(self) -> None:
        """Point `folder` at the folder's new name, if it has been renamed."""
        self._archive.follow_rename()

    def check_in_reach(self) -> None:
        """Raise unless `review_folder` is this study's. Call it before writing a file there."""
        self._archive.follow_rename()
        self._archive.review.check()

    def back_up(self) -> None:
        self._archive.back_up()

    def keep_work_in(self, place: Path) -> None:
        """Say where the work on a read-only folder goes. What there is already is copied there."""
        review_folders.keep_in(self._archive.review, place)
        self.refresh()

    def _has_changed_under_us(self) -> bool:
        """Whether the folder has moved, or a file that was looked at lately is another by now."""
        with self._lock:
            recent, self._recent = self._recent, {}
            was, self._listed = self._listed, self.folder
        changed = (stamp != stamp_of(f"{self.folder}/{name}") for name, stamp in recent.items())
        return was != self.folder or any(changed)

    def _sighted(self, identity: Identity, work: Work | None) -> Work:
        """The work in a journal that can be written, with a sighting of the file as it is."""
        journal = self._archive.journal_for(identity.name)
        if work and self._archive.can_write(work.journal):
            journal = self._archive.journal_of(work)
        elif work:
            work = _copied(work, journal)
        path = path_in(journal, self.folder, identity.name)
        key = work.key if work else self._new_key(journal, identity, path)
        seen = work and work.sighting
        now = (path, *identity.stamp[:2], identity.digest)
        if not seen or (seen.path, seen.length, seen.modified, seen.digest) != now:
            self._archive.add(journal, identity.sighting(key, path), [identity.fingerprint])
        return journal.works[key]

    def _new_key(self, journal: Journal, identity: Identity, path: str) -> str:
        """Made from the file, so that two computers agree on it."""
        key = identity.digest + path
        while True:
            key = hashlib.sha256(os.fsencode(key)).hexdigest()[:20]
            taken = journal.works.get(key)  # by a copy of the file that has been renamed since
            if not (taken and self.work(self.name_of(key) or "") is taken):
                return key

    def _is_outdated(self, identity: Identity) -> bool:
        """Whether a later look at the file found another picture."""
        latest = self._looks.get(identity.name, identity)
        return latest.looked > identity.looked and not latest.same_picture(identity)

    def _read_identity(self, name: str, stamp: Stamp) -> list[str]:
        identity = Identity.of(self.folder, name, read_preview(self.folder / name), stamp)
        return [identity.digest, identity.fingerprint.hex()]

    def _scale(
        self, name: str, header: Header | None, asking: set[str]
    ) -> tuple[Spacing | None, str]:
        given = self.newest(Scale, name)
        spacing = given.spacing if given else None
        if given and spacing and given.copied_from:
            spacing = self._copied_spacing(name, given, asking | {name})
        if given and spacing:
            return spacing, given.source
        with suppress(UserError):
            spacing = (header or self.header(name)).spacing
        return spacing, "DICOM" if spacing else ""

    def _copied_spacing(self, name: str, copy: Scale, asking: set[str]) -> Spacing | None:
        """What the source of a copied scale says now, or said last if its image has gone."""
        if source := self.name_of(copy.copied_from):
            works = self.works_on(source)
            spacing = None if source in asking else self._scale(source, None, asking)[0]
        else:
            journals = self._archive.journals
            works = [work for j in journals if (work := j.works.get(copy.copied_from))]
            if not (scales := [scale for work in works for scale in work.all(Scale)]):
                return copy.spacing
            spacing = max(scales, key=lambda scale: scale.order).spacing
        is_turned = works[0].sighting.size != self.works_on(name)[0].sighting.size
        return (spacing[1], spacing[0]) if spacing and is_turned else spacing


def _file_key(name: str, stamp: Stamp | None) -> str:
    return ascii((canonical(name), stamp))


def _copied(work: Work, journal: Journal) -> Work:
    """The same history in another journal, for when its own has become read-only."""
    for record in work.in_order():
        journal.add(record, work.journal.blobs(blob_names([record])).values())
    return journal.works[work.key]
