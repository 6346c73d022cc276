"""Which images are kept out of training, so that a model can be checked fairly on them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from scipy.cluster.hierarchy import DisjointSet

from dermotrace.core.images.fingerprint import near_duplicates
from dermotrace.core.images.pairing import place_of
from dermotrace.core.storage.records import Lesson
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

FEWEST, MOST, SHARE = 8, 60, 0.2


@dataclass(frozen=True)
class Case:
    """`patients` are any names for its patient. `was_held_out` is None if it was never used."""

    key: str
    patients: tuple[str, ...]
    fingerprint: bytes
    was_held_out: bool | None = None


def cases_of(study: Study, chosen: Sequence[Chosen]) -> list[Case]:
    """A patient is known by DICOM's ID, and by the first folder in which the paths differ."""
    places = [place_of(name) for name in study.names]
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*places, strict=False))))
    cases = []
    for item in chosen:
        subfolder = place_of(item.name)[depth : depth + 1]
        patients = (study.header(item.name).patient, *(f"{study.folder}/{f}" for f in subfolder))
        lessons = item.work.all(Lesson)
        cases.append(
            Case(
                item.work.key,
                tuple(filter(None, patients)),
                item.work.journal.blob(item.work.sighting.fingerprint),
                lessons[0].held_out if lessons else None,
            )
        )
    return cases


def split(cases: Sequence[Case]) -> tuple[list[int], list[int]]:
    """Indices to train on, and to hold out: whole groups of one patient and of near-duplicates.

    An image keeps its side for good. One that was trained on before, and has since turned out to
    belong with a held-out one, is on neither.
    """
    groups = sorted(_groups(cases), key=lambda g: min(_luck(cases[i].key) for i in g))
    pasts = [{cases[i].was_held_out for i in group} for group in groups]
    barred = {i for group, past in zip(groups, pasts, strict=True) if True in past for i in group}
    held = {i for i in barred if cases[i].was_held_out is not False}
    wanted = min(max(FEWEST, round(SHARE * len(cases))), MOST, len(cases) // 2)
    for limit in (1.5 * wanted, len(cases) / 2):
        for group, past in zip(groups, pasts, strict=True):
            if len(held) < wanted and past == {None} and len(held | group) <= limit:
                held |= group
    return sorted(set(range(len(cases))) - held - barred), sorted(held)


def _groups(cases: Sequence[Case]) -> list[set[int]]:
    sets = DisjointSet(range(len(cases)))
    first_of: dict[str, int] = {}
    for index, case in enumerate(cases):
        for patient in case.patients:
            sets.merge(index, first_of.setdefault(patient, index))
    prints = [case.fingerprint for case in cases]
    for a, b in near_duplicates(prints, prints):
        sets.merge(a, b)
    return list(sets.subsets())


def _luck(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
