"""Which images belong together, for the hold-out, for dividing work and for intervals."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import takewhile

from dermotrace.core.images.file_names import place_of


def linked(keys: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """Group the indices of items that share a key, directly or through other items.

    The groups are sorted, and come in the order of their first members.
    """
    leaders, first_with = list(range(len(keys))), dict[Hashable, int]()

    def leader_of(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, own in enumerate(keys):
        for key in own:
            leaders[leader_of(index)] = leader_of(first_with.setdefault(key, index))
    groups = defaultdict(list)
    for index in range(len(keys)):
        groups[leader_of(index)].append(index)
    return list(groups.values())


def numbered(keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A group number for each image. Images that share a key, even through others, share one."""
    groups = linked(list(keys.values()))
    numbers = {index: str(number) for number, group in enumerate(groups, 1) for index in group}
    return {name: numbers[index] for index, name in enumerate(keys)}


def dividing_folders(names: Sequence[str]) -> dict[str, str]:
    """Each image's folder at the first level where the paths differ, if it has one there."""
    places = {name: place_of(name) if "/" in name else () for name in names}
    levels = zip(*set(places.values()), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return {name: place[depth] for name, place in places.items() if len(place) > depth}
