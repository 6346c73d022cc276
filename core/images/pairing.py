"""Which mask belongs to which image."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from dermotrace.core.errors import UserError
from dermotrace.core.images import manifest
from dermotrace.core.images.file_names import (
    DIGITS,
    IMAGE_WORD,
    MASK_WORD,
    base_name,
    name_key,
    place_of,
    prefix_of,
    split_tag,
    stem,
    without_channel,
)
from dermotrace.core.images.layouts import mask_folders_beside
from dermotrace.core.images.listing import Listing, scan_masks

Source = TypeVar("Source")
Place = tuple[str, ...]
ROBOFLOW = re.compile(r"_[a-z]{3,4}\.rf\.[0-9a-z]{16,}$")
LABEL_STUDIO = re.compile(r"^(?!(19|20)\d{6})[0-9a-f]{8}(-|__)")
PUNCTUATION = re.compile(r"[\W_]+")


class Pairing(Generic[Source]):
    """Matches by name, and by subfolder where a name is used more than once.

    `masks` maps each mask's relative name to its file, or to whatever stands for it. A mask that
    another tool has renamed, or that lies in unrelated folders, pairs where only one image fits.
    """

    def __init__(self, images: Sequence[str], masks: Mapping[str, Source]) -> None:
        self.masks = dict(masks)
        self._images = images if masks else ()

    @staticmethod
    def chosen(images: Sequence[str], folder: Path) -> "Pairing[Path]":
        """With the masks in a folder that the user named."""
        return Pairing(images, {name: folder / name for name in scan_masks(folder)})

    @staticmethod
    def found(folder: Path, listing: Listing, *, with_exports: bool = False) -> "Pairing[Path]":
        """With the masks among a folder's images, or in the folders beside it.

        What Dermotrace exported there is the reader's own work, and so is no reference for it.
        """
        masks = {name: folder / name for name in listing.masks}
        for sibling in mask_folders_beside(folder.resolve(), listing.images):
            ours = set() if with_exports else exported_to(sibling)
            theirs = (name for name in scan_masks(sibling) if sibling / name not in ours)
            masks |= {f"{sibling.name}/{name}": sibling / name for name in theirs}
        return Pairing(listing.images, masks)

    def mask_for(self, image: str) -> Source | None:
        """The image's mask, if it has one. Raises where the names leave room for doubt."""
        candidates = self.candidates(image)
        if len(candidates) > 1:
            raise UserError(
                f"Both {candidates[0]} and {candidates[1]} could be the mask of {image}. Remove or "
                "rename one of them, or import them as the outlines of several readers."
            )
        return self.masks[candidates[0]] if candidates else None

    def candidates(self, image: str) -> list[str]:
        """The names of all its masks. Raises if one could as well be another image's."""
        masks = self.fitting(image)
        for mask in masks:
            if other := next((i for i in self.fitted(mask) if i != image), None):
                raise UserError(
                    f"{mask} could be the mask of {image} or of {other}. Put it in a "
                    f"matching subfolder, or call it {image.rpartition('/')[2]}_segmentation.png."
                )
        return masks

    def fitting(self, image: str) -> list[str]:
        """The masks whose names fit an image, whether or not they fit others too."""
        return self._links.masks_of.get(image, [])

    def fitted(self, mask: str) -> list[str]:
        """The images that a mask's name fits."""
        return self._links.images_of.get(mask, [])

    def tag_of(self, mask: str) -> str:
        """What a mask's name adds to its image's, such as the expert in a_expert.png."""
        return self._links.tags.get(mask, "")

    @cached_property
    def _links(self) -> "_Links":
        return _Links(self._images, list(self.masks))


class _Links:
    """All the pairs that the names allow, found through indexes in about linear time."""

    def __init__(self, images: Sequence[str], masks: Sequence[str]) -> None:
        self.masks_of: dict[str, list[str]] = defaultdict(list)
        self.images_of: dict[str, list[str]] = defaultdict(list)
        self.tags: dict[str, str] = {}
        self._images = images
        self._places = {name: place_of(name) for name in (*images, *masks)}
        self._called: dict[str, list[str]] = defaultdict(list)
        for image in images:
            for key in _keys_of(image):
                self._called[key].append(image)
        keys = self._keys_for(masks)
        self._link_by_place(images, keys)
        self._link_strays(images, {m: k for m, k in keys.items() if m not in self.images_of})

    def _keys_for(self, masks: Sequence[str]) -> dict[str, list[str]]:
        """The names of the images that each mask may be for."""
        keys, fronts = {}, {}
        for mask in masks:
            own = dict.fromkeys((name_key(stem(mask)), base := name_key(base_name(mask))))
            if known := [key for key in own if key in self._called]:
                keys[mask] = known
            elif renamed := self._before_renaming(base):
                keys[mask] = renamed
            elif (word := MASK_WORD.match(base)) and (
                image := self._after(base[word.end() :], mask)
            ):
                keys[mask] = image
            elif (split := split_tag(base, self._called))[0] and "attribute" not in split[1]:
                fronts[mask] = split
        # One a_left.png may be for an a_left.jpg that is gone. An annotator's name recurs.
        tags = Counter(tag for _, tag in fronts.values())
        images = Counter(front for front, _ in fronts.values())
        untagged = {key for own in keys.values() for key in own}
        for mask, (front, tag) in fronts.items():
            recurs = tags[tag] > 1 or images[front] > 1
            if front not in untagged and (recurs or MASK_WORD.fullmatch(tag)):
                keys[mask], self.tags[mask] = [front], tag
        return keys

    def _after(self, rest: str, mask: str) -> list[str]:
        """For mask_1.png, the image called 1 or img_1. For mask.png, the only one beside it."""
        if rest := rest.lstrip("_-. "):
            keys = [rest] if rest in self._called else self._numbered.get(rest, [])
        else:
            keys = self._keys_in.get(self._places[mask], [])
        return keys if len(keys) == 1 else []

    @cached_property
    def _numbered(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._called:
            if word := IMAGE_WORD.match(key):
                keys[key[word.end() :].lstrip("_-. ")].append(key)
        return keys

    @cached_property
    def _keys_in(self) -> dict[Place, list[str]]:
        keys = defaultdict(list)
        for image in self._images:
            keys[self._places[image]].append(name_key(stem(image)))
        return keys

    def _before_renaming(self, key: str) -> list[str]:
        """The images that a name was made from by Roboflow or Label Studio."""
        bare = LABEL_STUDIO.sub("", ROBOFLOW.sub("", key))
        if bare == key or bare in self._called:
            return [] if bare == key else [bare]
        return self._respelled.get(PUNCTUATION.sub("", bare), [])

    @cached_property
    def _respelled(self) -> dict[str, list[str]]:
        """The images' names without punctuation, which Roboflow and Label Studio replace."""
        keys = defaultdict(list)
        for key in self._called:
            keys[PUNCTUATION.sub("", key)].append(key)
        return keys

    def _link_by_place(self, images: Sequence[str], keys: Mapping[str, list[str]]) -> None:
        """In the same place, or else in one that begins or ends as the other does."""
        taken = {(key, self._places[i]) for key, own in self._called.items() for i in own}
        at: dict[tuple[str, Place], list[str]] = defaultdict(list)
        within: dict[tuple[str, Place], list[str]] = defaultdict(list)
        for mask, own in keys.items():
            place = self._places[mask]
            for key in own:
                at[key, place].append(mask)
                for end in () if (key, place) in taken else _ends(place):
                    within[key, end].append(mask)
        for image in images:
            place = self._places[image]
            for key in _keys_of(image):
                found = at.get((key, place)) or [
                    *within.get((key, place), ()),
                    *(
                        m
                        for e in _ends(place)
                        if (key, e) not in taken
                        for m in at.get((key, e), ())
                    ),
                ]
                for mask in found:
                    self._link(image, mask)
                if found:
                    break

    def _link_strays(self, images: Sequence[str], keys: Mapping[str, list[str]]) -> None:
        """By the last folder, or by the name alone if no folder points to another image."""
        lonely = defaultdict(list)
        for key in {key for own in keys.values() for key in own}:
            for image in self._called[key]:
                if image not in self.masks_of:
                    lonely[key, self._places[image][-1:]].append(image)
        folders = {folder for image in images for folder in self._places[image]}
        for mask, own in keys.items():
            place = self._places[mask]
            for key in own:
                fitting = lonely.get((key, place[-1:]), [])
                if len(fitting) != 1:
                    fitting = self._called[key]
                image = fitting[0]
                home = self._places[image]
                foreign = set(place).difference(home)
                numbered = {DIGITS.sub("", folder) for folder in home if folder not in place}
                elsewhere = foreign & folders or numbered & {DIGITS.sub("", f) for f in foreign}
                if len(fitting) == 1 and not elsewhere and (key, home[-1:]) in lonely:
                    self._link(image, mask)

    def _link(self, image: str, mask: str) -> None:
        self.masks_of[image].append(mask)
        self.images_of[mask].append(image)


def output_stems(images: Iterable[str]) -> dict[str, str]:
    """For each image, a path without suffix for its exports, which no other image shares.

    It is the image's own path, keeping the suffix only where a.jpg stands beside a.png.
    """
    short = {name: prefix_of(name) + stem(name) for name in images}
    uses = Counter(map(name_key, short.values()))
    stems, taken = {}, Counter[str]()
    for name, path in short.items():
        chosen = path if uses[name_key(path)] == 1 else name
        taken[name_key(chosen)] += 1  # a.jpg and A.JPG would meet on a disk that ignores case
        stems[name] = chosen if (n := taken[name_key(chosen)]) == 1 else f"{chosen} ({n})"
    return stems


def exported_to(folder: Path) -> set[Path]:
    """The files that Dermotrace exported into a folder."""
    tables = [*folder.glob("manifest-*.csv"), *folder.glob("*/manifest-*.csv")]
    return {table.parent / file for table in tables for file in manifest.files_in(table)}


def _keys_of(image: str) -> list[str]:
    """The names that its mask may have, the most telling first."""
    own = stem(image)
    names = image.rpartition("/")[2], own, without_channel(image, own)
    return list(dict.fromkeys(map(name_key, names)))


def _ends(place: Place) -> list[Place]:
    """Every shorter run of folders with which a place begins or ends."""
    cuts = range(len(place))
    return list(dict.fromkeys(end for n in cuts for end in (place[:n], place[len(place) - n :])))
