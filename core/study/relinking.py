"""Which image each piece of work belongs to, as files are renamed, copied and replaced."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.images.file_names import canonical
from dermotrace.core.images.fingerprint import PictureIndex
from dermotrace.core.picture import Size
from dermotrace.core.storage.history import RecordSource, Work
from dermotrace.core.storage.journal import Journal
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Revision, Sighting
from dermotrace.core.study.identity import Identity, Stamp, stamp_of
from dermotrace.core.study.repeats import KEY_SUFFIX


class MissingWork:
    """Work that has no image, indexed so that a picture finds its own without trying them all.

    `prints` are the fingerprints that have been read, by their names.
    """

    def __init__(self, prints: dict[str, bytes] | None = None) -> None:
        self.prints = {} if prints is None else prints
        self._works: dict[Work, None] = {}
        self._by_digest: dict[str, list[Work]] = defaultdict(list)
        self._by_pixels = PictureIndex[Work]()
        self._unindexed: dict[Size, list[Work]] = defaultdict(list)

    def __iter__(self) -> Iterator[Work]:
        return iter(list(self._works))

    def __contains__(self, work: Work) -> bool:
        return work in self._works

    def add(self, work: Work) -> None:
        self._works[work] = None
        self._by_digest[work.sighting.digest].append(work)
        self._unindexed[work.sighting.size].append(work)

    def remove(self, work: Work) -> None:
        self._works.pop(work, None)

    def on(self, identity: Identity) -> list[Work]:
        """The work on this picture, best first: the same bytes, the same name, the newest."""
        size = identity.header.size
        found = [*self._by_digest.get(identity.digest, ())]
        if identity.fingerprint and self._works:
            self._index(size)
            found += self._by_pixels.find(identity.fingerprint)

        def rank(work: Work) -> tuple[bool, bool, int]:
            seen = work.sighting
            named = canonical(identity.name).endswith(seen.path.rpartition("/")[2])
            return seen.digest == identity.digest, named, _last_touched(work)

        fitting = [
            work
            for work in dict.fromkeys(found)
            if work in self._works
            and (work.sighting.size == size or work.sighting.digest == identity.digest)
        ]
        return sorted(fitting, key=rank, reverse=True)

    def read_prints(self, size: Size) -> None:
        """Read now the fingerprints that `on` will need for a picture of this size."""
        by_journal = defaultdict(list)
        for work in list(self._unindexed.get(size, ())):
            if work.sighting.fingerprint not in self.prints:
                by_journal[work.journal].append(work.sighting.fingerprint)
        for journal, names in by_journal.items():
            self.prints |= journal.blobs(names)

    def _index(self, size: Size) -> None:
        """Fingerprints are read only once a picture of their size is asked about."""
        self.read_prints(size)
        for work in self._unindexed.pop(size, ()):
            if colours := self.prints.get(work.sighting.fingerprint):
                self._by_pixels.add(colours, work)


@dataclass
class Placement:
    """Which work is on which image, and which has none.

    `works` is by reader key, then by image name. `unsure` images await a look at their pixels.
    `verified` and `refuted` remember what such looks found, by work, so that they need not be
    repeated. `names` gives the image that a work's key was last placed on.
    """

    verified: dict[Work, tuple[str, Stamp]] = field(default_factory=dict)
    refuted: dict[Work, tuple[str, Stamp]] = field(default_factory=dict)
    works: dict[str, dict[str, Work]] = field(default_factory=lambda: defaultdict(dict))
    names: dict[str, str] = field(default_factory=dict)
    unsure: set[str] = field(default_factory=set)
    missing: MissingWork = field(default_factory=MissingWork)

    def place(
        self, folder: Path, claims: Iterable[tuple[Work, str]], stamps: Mapping[str, Stamp | None]
    ) -> None:
        """Put work on images by path, size and time alone. `stamps` are those already read."""
        stamps = dict(stamps)
        for work, name in claims:
            own, seen = self.works[reader_key(work.journal.reader)], work.sighting
            moved_to, known = self.verified.get(work, ("", None))
            if name and name not in stamps:
                stamps[name] = stamp_of(f"{folder}/{name}")
            stamp = stamps.get(name)
            as_seen = stamp and not known and stamp[:2] == (seen.length, seen.modified)
            if self.refuted.get(work) == (name, stamp):
                stamp = None
            elif stamp and not as_seen and (name, stamp) != (moved_to, known):
                self.unsure.add(name)
                stamp = stamp if stamp[0] == seen.length else None  # a copy keeps its length
            if not stamp:
                self.missing.add(work)
            elif rival := own.get(name):
                loser, winner = sorted([work, rival], key=_last_touched)
                self.put(winner, name)
                if loser.key != winner.key:
                    self.missing.add(loser)
                    self.unsure.add(name)
            else:
                own[name], self.names[work.key] = work, name

    def claims(
        self, folder: Path, names: Sequence[str], journals: Iterable[Journal]
    ) -> Iterator[tuple[Work, str]]:
        """Each work in the folder, with the image that has its path, or "". No file is touched."""
        by_path: dict[str, str] = {}
        for journal in journals:
            works = [work for work in journal.all_works() if Sighting in work.records]
            works = [work for work in works if not work.key.endswith(KEY_SUFFIX)]
            if works and not by_path:
                by_path = {canonical(name): name for name in names}
            prefix = _prefix(folder, journal.root)
            for work in works:
                moved_to, _ = self.verified.get(work, ("", None))
                path = _under(prefix, work.sighting.path)
                if path is None and not moved_to:
                    continue  # a parent folder's work on images elsewhere
                moved = moved_to and by_path.get(canonical(moved_to))
                yield work, moved or by_path.get(canonical(path or ""), "")

    def put(self, work: Work, name: str) -> None:
        self.works[reader_key(work.journal.reader)][name] = work
        self.names[work.key] = name

    def detach(self, identity: Identity) -> bool:
        """Take away the work that is not on this picture. Returns whether there was any."""
        name, moved = identity.name, False
        for own in self.works.values():
            if (work := own.get(name)) and identity.shows(work):
                self.verified[work] = name, identity.stamp
            elif work:
                self.refuted[work] = name, identity.stamp
                self.missing.add(own.pop(name))
                moved = True
        self.unsure.discard(name)
        return moved

    def attach(self, identity: Identity) -> bool:
        """Give a picture the missing work that was done on it. Returns whether there was any."""
        name, moved = identity.name, False
        for work in self.missing.on(identity):
            if name not in self.works[reader_key(work.journal.reader)]:
                self.missing.remove(work)
                self.put(work, name)
                self.verified[work], moved = (name, identity.stamp), True
        return moved


def path_in(journal: RecordSource, folder: Path, name: str) -> str:
    """How a journal spells an image's path."""
    return canonical(Path(os.path.relpath(folder / name, journal.review.root)).as_posix())


def last_name(work: Work, folder: Path) -> str:
    """What the work's image was last called in `folder`, with accents spelled canonically."""
    return name_in(work.journal, folder, work.sighting.path)


def name_in(journal: RecordSource, folder: Path, path: str) -> str:
    """The opposite of `path_in`, or "" for a path that is not in `folder`."""
    return _under(_prefix(folder, journal.review.root), path) or ""


def _prefix(folder: Path, root: Path) -> tuple[str, str]:
    """What to take off the front of a journal's paths, and what to put there."""
    if root == folder:
        return "", ""
    if folder.is_relative_to(root):
        return canonical(f"{folder.relative_to(root).as_posix()}/"), ""
    return "", f"{Path(os.path.relpath(root, folder)).as_posix()}/"


def _under(prefix: tuple[str, str], path: str) -> str | None:
    if not path.startswith(prefix[0]):
        return None
    joined = prefix[1] + path.removeprefix(prefix[0])
    if "../" in joined:  # the image has moved out of the folder that keeps its work
        joined = Path(os.path.normpath(joined)).as_posix()
    return None if joined.startswith("../") else joined


def _last_touched(work: Work) -> int:
    return max(work.sighting.clock, (work.last(Revision) or work.sighting).clock)
