"""Which mask belongs to which image."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from dermotrace.core.errors import UserError
from dermotrace.core.images.listing import (
    IMAGE_FOLDER,
    MASK_FOLDER,
    Listing,
    base_name,
    canonical,
    prefix_of,
    scan_masks,
    stem,
)

Source = TypeVar("Source")


class Pairing(Generic[Source]):
    """Matches by name, and by subfolder where a name is used more than once.

    `masks` maps each mask's relative name to its file, or to whatever stands for it.
    """

    def __init__(self, images: Sequence[str], masks: Mapping[str, Source]) -> None:
        self.masks = dict(masks)
        self._masks_called: dict[str, list[str]] = defaultdict(list)
        self._images_called: dict[str, list[str]] = defaultdict(list)
        for mask in masks:
            for key in {_key(base_name(mask)), _key(stem(mask))}:
                self._masks_called[key].append(mask)
        for image in images if masks else ():
            self._images_called[_key(stem(image))].append(image)

    @staticmethod
    def chosen(images: Sequence[str], folder: Path) -> "Pairing[Path]":
        """With the masks in a folder that the user named."""
        return Pairing(images, {name: folder / name for name in scan_masks(folder)})

    @staticmethod
    def found(folder: Path, listing: Listing) -> "Pairing[Path]":
        """With the masks among a folder's images, or in the usual folders beside it."""
        masks = {name: folder / name for name in listing.masks}
        for sibling in _mask_folders_beside(folder.resolve()):
            masks |= {f"{sibling.name}/{name}": sibling / name for name in scan_masks(sibling)}
        return Pairing(listing.images, masks)

    def mask_for(self, image: str) -> Source | None:
        """The image's mask, if it has one. Raises where the names leave room for doubt."""
        candidates = self._candidates(image)
        if len(candidates) > 1:
            raise UserError(
                f"Both {candidates[0]} and {candidates[1]} could be the mask of {image}. "
                "Remove or rename one of them."
            )
        if not candidates:
            return None
        for other in self._images_called[_key(stem(image))]:
            if other != image and candidates[0] in self._candidates(other):
                raise UserError(
                    f"{candidates[0]} could be the mask of {image} or of {other}. Put it in a "
                    f"matching subfolder, or call it {image.rpartition('/')[2]}_segmentation.png."
                )
        return self.masks[candidates[0]]

    def _candidates(self, image: str) -> list[str]:
        place = place_of(image)
        for key in (image.rpartition("/")[2], stem(image)):
            called = self._masks_called.get(_key(key), [])
            if here := [mask for mask in called if place_of(mask) == place]:
                return here
            claimed = {place_of(other) for other in self._images_called.get(_key(stem(image)), ())}
            if near := [
                mask
                for mask in called
                if _nested(place_of(mask), place) and place_of(mask) not in claimed
            ]:
                return near
        return []


def output_stems(images: Iterable[str]) -> dict[str, str]:
    """For each image, a path without suffix for its exports, which no other image shares.

    It is the image's own path, keeping the suffix only where a.jpg stands beside a.png.
    """
    short = {name: prefix_of(name) + stem(name) for name in images}
    uses = Counter(map(_key, short.values()))
    stems, taken = {}, Counter[str]()
    for name, path in short.items():
        chosen = path if uses[_key(path)] == 1 else name
        taken[_key(chosen)] += 1  # a.jpg and A.JPG would meet on a disk that ignores case
        stems[name] = chosen if (n := taken[_key(chosen)]) == 1 else f"{chosen} ({n})"
    return stems


def _key(name: str) -> str:
    return canonical(name).casefold()


def place_of(name: str) -> tuple[str, ...]:
    """A file's folders, without those that only tell images from masks."""
    folders = _key(name).split("/")[:-1]
    return tuple(f for f in folders if not (IMAGE_FOLDER.match(f) or MASK_FOLDER.match(f)))


def _nested(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    short, long = sorted((a, b), key=len)
    return short in (long[: len(short)], long[len(long) - len(short) :])


def _mask_folders_beside(folder: Path) -> list[Path]:
    try:
        siblings = [p for p in folder.parent.iterdir() if MASK_FOLDER.match(p.name) and p.is_dir()]
    except OSError:
        return []
    of_images = IMAGE_FOLDER.match(folder.name)
    return [p for p in sorted(siblings) if p != folder and (of_images or "truth" in p.name.lower())]
