"""A folder's image files, and which work is on which of them as the files change."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import canonical
from dermotrace.core.images.listing import Listing, scan
from dermotrace.core.images.read import read_header, read_preview
from dermotrace.core.picture import Header
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.settings import default_reader
from dermotrace.core.storage import review_folders
from dermotrace.core.storage.archive import Archive
from dermotrace.core.storage.cache import Cache, Index
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.identity import NO_STAMP, Identity, Stamp, digest_of, stamp_of, stamps_of
from dermotrace.core.study.relinking import MissingWork, Placement, last_name
from dermotrace.core.study.repeats import is_repeat, original, repeat_work


class StudyFolder:
    """The half of a `Study` that keeps up with the disk. Any thread may use it.

    `folder` follows a rename, and `problems` names what could not be read. A `listing` is the
    folder's own, if it has just been scanned.
    """

    def __init__(
        self, folder: Path, reader: str | None = None, listing: Listing | None = None
    ) -> None:
        self.reader = " ".join((default_reader() if reader is None else reader).split())
        if not self.reader:
            raise UserError("A reader needs a name.")
        self.listing = Listing()
        self.problems: list[str] = []
        self._archive = archive = Archive(folder.resolve(), self.reader)
        self._placement = Placement()
        self._looks: dict[str, Identity] = {}
        self._last_stamps: dict[str, Stamp | None] = {}
        self._recent: dict[str, Stamp] = {}
        self._stamps: tuple[Listing | None, dict[str, Stamp]] = None, {}
        self._listed = self.folder
        self._lock = threading.RLock()
        self._own = reader_key(self.reader)
        self.index = Index(lambda: self.review_folder / f"index-{archive.computer}.sqlite")
        self.cache = Cache(lambda: self.review_folder / "cache")
        self._take_in(listing or scan(self.folder), quickly=False)

    @classmethod
    def settled(cls, folder: Path, reader: str | None = None) -> Self:
        """Open a study and `settle` it, so that the work on renamed or changed files is found."""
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
    def is_settled(self) -> bool:
        """Whether `settle` has nothing to look for."""
        return not (self._placement.unsure or self.sought)

    def work(self, name: str, reader: str | None = None) -> Work | None:
        """A reader's work on an image, or on its repeat."""
        if not is_repeat(name):
            return self.works(reader).get(name)
        first = self.works(reader).get(original(name))
        return repeat_work(first) if first else None

    def works(self, reader: str | None = None) -> dict[str, Work]:
        """A reader's work by image name. Copy it before looping over it in another thread."""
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

    def file_key(self, name: str) -> str:
        """A key for the index and the cache, which changes whenever the file does."""
        stamp = self._last_stamps[original(name)] = stamp_of(f"{self.folder}/{name}")
        return _file_key(name, stamp)

    def last_file_key(self, name: str) -> str:
        """The `file_key` as any thread last found it. No file is touched."""
        return _file_key(name, self._last_stamps.get(original(name)))

    def stamps(self, *, afresh: bool = False) -> dict[str, Stamp]:
        """Every image's stamp. Unless `afresh`, they are read once for each listing."""
        listing, (read_for, stamps) = self.listing, self._stamps
        if afresh or read_for is not listing:
            found = stamps_of(self.folder, listing.images)
            stamps = {name: stamp or NO_STAMP for name, stamp in found.items()}
            self._stamps = listing, stamps
        return stamps

    def header(self, name: str) -> Header:
        """An image's header, kept in the index. The patient's ID is reduced to a hash."""

        def find() -> list[Any]:
            header = read_header(self.folder / name)
            patient = header.patient and blob_name(header.patient.encode())[:8]
            return [header.size, header.spacing, patient, header.camera, header.uid]

        size, spacing, *rest = self.index.remember("header", self.file_key(name), find)
        return Header(tuple(size), spacing and tuple(spacing), *rest)

    def identify(self, name: str) -> Identity:
        """The file's present `Identity`. It is read only if its stamp is new."""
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
        identity = replace(identity, name=original(identity.name))
        self._read_prints(identity)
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
        stamps = self.stamps(afresh=True)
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
        return self._take_in(scan(self.folder), quickly=quickly)

    def follow_rename(self) -> None:
        """Point `folder` at the folder's new name, if it has been renamed."""
        self._archive.follow_rename()

    def keep_safe(self) -> None:
        """Copy what is unsaved to the user's own folder, or raise `NotSaved`.

        It touches no file of the study, and so works while that hangs.
        """
        self._archive.keep_safe()

    def check_in_reach(self) -> None:
        """Raise unless `review_folder` is this study's. Call it before writing a file there."""
        self._archive.follow_rename()
        self._archive.review.check()

    def keep_work_in(self, place: Path) -> None:
        """Say where the work on a read-only folder goes. What there is already is copied there."""
        review_folders.keep_in(self._archive.review, place)
        self.refresh()

    def _take_in(self, listing: Listing, *, quickly: bool) -> bool:
        news = self._archive.refresh(listing)
        news |= (listing.images, listing.masks) != (self.listing.images, self.listing.masks)
        problems = listing.problems + self._archive.problems
        news |= problems != self.problems or self._has_changed_under_us()
        if quickly and not news:
            return False
        stamps: dict[str, Stamp | None] = {}
        claims = list(self._placement.claims(self.folder, listing.images, self._archive.journals))
        while True:
            # Not under the lock, for which a reader may be waiting.
            unknown = (name for _, name in claims if name and name not in stamps)
            stamps |= stamps_of(self.folder, dict.fromkeys(unknown))
            with self._lock:
                old = self._placement
                if self.listing.images:  # they may have begun more work meanwhile
                    claims = list(old.claims(self.folder, listing.images, self._archive.journals))
                    if any(name and name not in stamps for _, name in claims):
                        continue
                missing = MissingWork(old.missing.prints)
                placement = Placement(old.verified, old.refuted, missing=missing)
                placement.place(self.folder, claims, stamps)
                self.listing, self.problems, self._placement = listing, problems, placement
                break
        for size in {identity.header.size for identity in list(self._looks.values())}:
            missing.read_prints(size)  # or the reader's next record would have to
        return news

    def _has_changed_under_us(self) -> bool:
        """Whether the folder has moved, or a file that was looked at lately is another by now."""
        with self._lock:
            recent, self._recent = self._recent, {}
            was, self._listed = self._listed, self.folder
        changed = (stamp != stamp_of(f"{self.folder}/{name}") for name, stamp in recent.items())
        return was != self.folder or any(changed)

    def _read_prints(self, identity: Identity) -> None:
        """Bring into memory what `recognise` compares, so that it reads no store under the lock."""
        for work in self.works_on(identity.name):
            if work.sighting.digest != identity.digest:
                with suppress(UserError):
                    work.journal.blob(work.sighting.fingerprint)
        self._placement.missing.read_prints(identity.header.size)

    def _is_outdated(self, identity: Identity) -> bool:
        """Whether a later look at the file found another picture."""
        latest = self._looks.get(identity.name, identity)
        return latest.looked > identity.looked and not latest.same_picture(identity)

    def _read_identity(self, name: str, stamp: Stamp) -> list[str]:
        identity = Identity.of(self.folder, name, read_preview(self.folder / name), stamp)
        return [identity.digest, identity.fingerprint.hex()]


def _file_key(name: str, stamp: Stamp | None) -> str:
    return ascii((canonical(name), stamp))
