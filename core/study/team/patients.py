"""Which images are of one patient, for dividing work and for intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from statistics import median

from dermotrace.core.images.pairing import place_of
from dermotrace.core.study.fields.folders import split_keys_of
from dermotrace.core.study.study import Study

FEWEST_FOLDERS, MOST_IMAGES = 5, 20
"""Subfolders that are fewer, or typically hold more, are diagnoses or sites, not patients."""


def patients_of(study: Study) -> dict[str, str]:
    """For each image, a number that it shares with the others of its patient or lesion.

    They are known from the fields, from a table beside the images, or else from subfolders. An
    image of which nothing is known has a number to itself. It may read files.
    """
    known = split_keys_of(study, surely=False)
    keys = {name: known.get(name, ()) for name in study.names}
    if not any(keys.values()):
        keys |= _subfolders(study.names)
    return numbered(keys)


def numbered(keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each image, a number that it shares with all that its keys link it to."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    sets, first_with = DisjointSet(keys), dict[str, str]()
    for name, own in keys.items():
        for key in own:
            sets.merge(name, first_with.setdefault(key, name))
    numbers: dict[str, str] = {}
    return {name: numbers.setdefault(sets[name], str(len(numbers) + 1)) for name in keys}


def _subfolders(names: list[str]) -> dict[str, tuple[str, ...]]:
    """The first folder in which the paths differ, if those look like patients."""
    places = [place_of(name) for name in names]
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*places, strict=False))))
    folders = {name: tuple(p[depth : depth + 1]) for name, p in zip(names, places, strict=True)}
    sizes = list(Counter(filter(None, folders.values())).values())
    return folders if len(sizes) >= FEWEST_FOLDERS and median(sizes) <= MOST_IMAGES else {}
