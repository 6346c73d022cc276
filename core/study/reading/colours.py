"""Each reader's colour, which is the same in every window."""

from weakref import WeakKeyDictionary

from dermotrace.core.images import drawing
from dermotrace.core.storage.history import BOOKKEEPING
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Assignment
from dermotrace.core.study.study import Study

PALETTE = (drawing.OUTLINE, *drawing.READERS[:4], "#B9A4FF", drawing.READERS[4], "#A6A6A6")
"""The first is also that of a reader who works alone."""
_known: WeakKeyDictionary[Study, tuple[object, list[str]]] = WeakKeyDictionary()


def colour_of(study: Study, reader: str) -> str:
    """A reader's colour. They go out in order of being assigned or beginning, and never change."""
    assignments = [record for _, record in study.history(Assignment)]
    readers, key = study.readers, reader_key(reader)
    if not (assignments or study.colleagues):
        return PALETTE[0]
    state = readers, len(assignments), study.has_begun
    if (known := _known.get(study)) is None or known[0] != state:
        _known[study] = known = state, _by_arrival(study, assignments)
    order = known[1]
    return PALETTE[(order.index(key) if key in order else len(order)) % len(PALETTE)]


def _by_arrival(study: Study, assignments: list[Assignment]) -> list[str]:
    arrivals = [
        (record.clock, place, reader)
        for record in assignments
        for place, (reader, _) in enumerate(record.lists)
    ]
    arrivals += [
        (records[0].clock, 0, reader)
        for reader in study.readers
        for work in list(study.works(reader).values())
        for kind, records in list(work.records.items())
        if kind not in BOOKKEEPING
    ]
    in_order = dict.fromkeys(reader for *_, reader in sorted(arrivals))
    return list(dict.fromkeys(map(reader_key, in_order)))
