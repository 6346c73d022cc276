"""Which image a table's cell names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from dermotrace.core.images.file_names import name_key, place_of, stem, suffix


class ImageNames:
    """A folder's images, found with or without their folders and suffixes, in any letter case."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._around = place_of(f"{folder.as_posix()}/")
        self._by_stem = defaultdict[str, list[str]](list)
        for name in names:
            self._by_stem[stem(name_key(name))].append(name)

    def named_by(self, cell: str) -> list[str]:
        """The images that have the file name in a cell, in whatever folder."""
        own = stem(_path(cell))
        if found := self._by_stem.get(own):
            return found
        return self._by_number.get(_number(own), []) if self._by_number else []

    def evidence(self, cells: Collection[str]) -> float:
        """How much speaks for these distinct cells being the column of images.

        A whole file name counts most, and a bare number, which an age could be too, least.
        """
        total = 0.0
        for cell in cells:
            if (own := stem(path := _path(cell))) in self._by_stem:
                total += 2 if own == path and own.isdigit() else 3
            elif self._by_number and _number(own) in self._by_number:
                total += 1
        return total

    def fit(self, cell: str, row: Sequence[str], name: str) -> tuple[int, int, bool] | None:
        """How well a row tells this image from its namesakes. None if it names another folder."""
        path, inside = _path(cell), place_of(name)
        given, place = place_of(path), (*self._around, *inside)
        pairs = zip(given[::-1], place[::-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if shared < min(len(given), len(inside)):
            return None
        # A column such as the patient's may name the image's folder.
        mentioned = len(set(inside or place[-1:]).intersection(map(name_key, row)))
        return shared, mentioned, suffix(path) == suffix(name)

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        """Images such as 007.jpg under 7, as a spreadsheet drops leading zeros."""
        stems = defaultdict[str, list[str]](list)
        for own in filter(str.isdigit, self._by_stem):
            stems[_number(own)].append(own)
        return {number: self._by_stem[own[0]] for number, own in stems.items() if len(own) == 1}


def has_folder(cell: str) -> bool:
    return "/" in cell or "\\" in cell


def _path(cell: str) -> str:
    return name_key(cell).replace("\\", "/").removeprefix("./")


def _number(text: str) -> str:
    digits = text.removesuffix(".0")
    return digits.lstrip("0") or "0" if digits.isdigit() else ""
