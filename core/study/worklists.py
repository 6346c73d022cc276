"""Each reader's own list of images, as the study's latest assignment has it."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from dermotrace.core.images.file_names import canonical
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Assignment, Sighting
from dermotrace.core.study.relinking import name_in
from dermotrace.core.study.repeats import is_repeat, original, repeat_of
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class Worklists:
    """An assignment, with its images under their present names. It is false if there is none.

    Attributes
    ----------
    lists
        By reader, their images and repeats in order.
    left
        The readers who have left. Their lists hold only what they did.
    shared
        The images that every reader reads.
    overlap
        The share of the images that was wanted for that.
    repeats
        The share of each list that was to be repeated.
    by
        Who made it.
    """

    lists: dict[str, list[str]] = field(default_factory=dict)
    left: tuple[str, ...] = ()
    shared: frozenset[str] = frozenset()
    overlap: float = 0.0
    repeats: float = 0.0
    by: str = ""

    def __bool__(self) -> bool:
        return bool(self.lists)

    @property
    def readers(self) -> list[str]:
        """Those who have not left."""
        return [reader for reader in self.lists if reader not in self.left]

    def of(self, reader: str) -> list[str] | None:
        """A reader's list, or None for somebody who was given none."""
        return self._by_key.get(reader_key(reader))

    def place_of(self, reader: str, name: str) -> int | None:
        """An image's place in the reader's list, from 1."""
        return self._places.get(reader_key(reader), {}).get(name)

    def readers_of(self, name: str) -> list[str]:
        return [reader for reader in self.lists if self.place_of(reader, name)]

    def record(self) -> Assignment:
        return Assignment(
            lists=tuple((reader, tuple(names)) for reader, names in self.lists.items()),
            left=self.left,
            shared=tuple(sorted(self.shared)),
            overlap=self.overlap,
            repeats=self.repeats,
        )

    @cached_property
    def _places(self) -> dict[str, dict[str, int]]:
        lists = self._by_key.items()
        return {key: {name: place for place, name in enumerate(own, 1)} for key, own in lists}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return {reader_key(reader): names for reader, names in self.lists.items()}


NO_WORKLISTS = Worklists()
_known: WeakKeyDictionary[Study, tuple[object, Worklists]] = WeakKeyDictionary()


def worklists_of(study: Study) -> Worklists:
    """The study's present worklists. No file is read.

    A renamed image keeps its places if anybody has worked on it.
    """
    made = [(record, work) for work in study.study_wide if (record := work.last(Assignment))]
    if not made:
        return NO_WORKLISTS
    record, work = max(made, key=lambda pair: pair[0].order)
    state = record.uid, study.names, len(study.unplaced)
    if (known := _known.get(study)) is None or known[0] != state:
        _known[study] = known = state, _resolved(study, record, work)
    return known[1]


def divider_of(study: Study) -> str:
    """Whose the worklists are: whoever first made them, unless they took that back."""
    divider = ""
    for reader, record in study.history(Assignment):
        if reader_key(divider or reader) == reader_key(reader):
            divider = reader if record.lists else ""
    return divider


def _resolved(study: Study, record: Assignment, holder: Work) -> Worklists:
    present = {
        canonical(name_in(work.journal, study.folder, seen.path)): name
        for name in study.names
        for work in study.works_on(name)
        for seen in work.all(Sighting)
    }
    present |= {canonical(name): name for name in study.names}
    paths = {original(path) for _, own in record.lists for path in own}
    names = {p: present.get(canonical(name_in(holder.journal, study.folder, p))) for p in paths}

    def listed(own: tuple[str, ...]) -> list[str]:
        found = [(path, name) for path in own if (name := names.get(original(path)))]
        return list(dict.fromkeys(repeat_of(n) if is_repeat(path) else n for path, n in found))

    lists = {reader: listed(own) for reader, own in record.lists}
    return Worklists(
        lists if any(lists.values()) else {},
        record.left,
        frozenset(listed(record.shared)),
        record.overlap,
        record.repeats,
        holder.journal.reader,
    )
