"""Finding masks with no standard name or folder, by decoding a few files of each group."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from dermotrace.core.images.file_names import (
    BRUSH,
    DIGITS,
    IMAGE_FOLDER,
    IMAGE_WORD,
    MASK_FOLDER,
    MASK_WORD,
    PHOTO_SUFFIXES,
    SUFFIXES,
    base_name,
    directories_of,
    split_tag,
    stem,
    suffix,
    without_channel,
    without_role,
)
from dermotrace.core.images.mask_levels import looks_like_mask

MOST_GROUPS, FEW_GROUPS = 16, 4
"""Limits on the folders, or groups of files, that are sampled."""
NOT_TRUTH = re.compile(r"pred|output|result|segmentationobject|visuali[sz]ation", re.IGNORECASE)
SPLIT = re.compile(r"train|test|val|tr$|ts$", re.IGNORECASE)


def unnamed_masks(folder: Path, names: Sequence[str], stems: Sequence[str]) -> set[str]:
    """The masks among files that share a name with another, or add a tag to another's name.

    Files of one kind in one place are judged together, so a large folder costs only a few looks.
    """
    stems = list(map(without_channel, names, stems))
    known, tags, front = set(stems), {}, "/"
    for own in sorted(stems):  # a name comes just before those that add to it
        if not own.startswith(front):
            front = own
        elif tag := split_tag(own, known)[1]:
            tags[own] = tag
    if len(known) == len(names) and not tags:
        return set()
    namesakes = defaultdict(list)
    for name, own in zip(names, stems, strict=True):
        namesakes[own].append(name)
    groups = defaultdict(list)
    for own, files in namesakes.items():
        for name in files if len(files) > 1 or own in tags else ():
            groups[name.rpartition("/")[0], suffix(name), tags.get(own, "")].append(name)
    masks = {name for group in _worth_a_look(groups) for name in _masks_among(folder, group)}
    # A mask whose image is missing is still a mask.
    homes = {name.rpartition("/")[0] for name in masks}
    homes -= {n.rpartition("/")[0] for files in groups.values() for n in files if n not in masks}
    alone = [
        files[0]
        for files in (namesakes.values() if homes else ())
        if files[0] not in masks and files[0].rpartition("/")[0] in homes
    ]
    masks.update(_masks_among(folder, alone))
    for own, files in namesakes.items():
        if len(files) > 1 and own not in tags and masks.issuperset(files):
            masks.difference_update(files)  # they are masks of nothing here
    return masks


def masks_by_prefix(folder: Path, names: Sequence[str], stems: Sequence[str]) -> Sequence[str]:
    """The masks among files named like mask.png, gt_1.png or Label Studio's brush exports."""
    called = [
        name
        for name, own in zip(names, stems, strict=True)
        if MASK_WORD.match(own) or ("-by-" in own and BRUSH.match(f"{own}.png"))
    ]
    return _masks_among(folder, sorted(called, key=lambda name: (stem(name), name)))


def masks_by_folder(folder: Path, names: Sequence[str]) -> list[str]:
    """The masks in folders such as annotations, whatever their names, if there are photographs."""
    filed = {
        directory
        for directory in directories_of(names)
        if any(map(MASK_WORD.fullmatch, directory.split("/")[-2:]))
        and not IMAGE_WORD.search(directory.rpartition("/")[2])
    }
    groups, outside = defaultdict(list), []
    for name in names if filed else ():
        if (directory := name.rpartition("/")[0]) in filed:
            groups[directory, suffix(name)].append(name)
        else:
            outside.append(name)
    if not outside or looks_like_mask(folder / outside[0]):
        return []
    return [name for group in groups.values() for name in _masks_among(folder, group)]


def mask_folders_beside(folder: Path, images: Sequence[str]) -> list[Path]:
    """The folders next to an opened one that hold the masks of its images."""
    if IMAGE_FOLDER.match(folder.parent.name) and SPLIT.match(folder.name):  # images/train
        roots = mask_folders_beside(folder.parent, [f"{folder.name}/{n}" for n in images])
        if of_split := [path / folder.name for path in roots if (path / folder.name).is_dir()]:
            return of_split
    of_images = IMAGE_FOLDER.match(folder.name)
    hinted = of_images or IMAGE_WORD.search(folder.name)
    try:
        with os.scandir(folder.parent) as entries:
            siblings = sorted(
                Path(entry.path)
                for entry in entries
                if (hinted or MASK_FOLDER.match(entry.name)) and entry.is_dir()
            )
    except OSError:
        return []
    siblings = [p for p in siblings if p != folder and _in_one_split(p.name, folder.name)]
    named = [
        path
        for path in siblings
        if MASK_FOLDER.match(path.name) and (of_images or "truth" in path.name.lower())
    ]
    if named or not hinted:
        return named
    few_and_plain = len(siblings) <= FEW_GROUPS and not without_role(folder.name)
    others = [
        path
        for path in siblings
        if not NOT_TRUTH.search(path.name)
        and (few_and_plain or (MASK_WORD.search(path.name) and _are_akin(path.name, folder.name)))
    ]
    found = [path for path in others[:MOST_GROUPS] if _holds_masks_of(path, images)]
    twins = [path for path in found if without_role(path.name) == without_role(folder.name)]
    called = [path for path in found if MASK_WORD.search(path.name)]
    return twins or called or (found if len(found) == 1 else [])


def _worth_a_look(groups: dict[tuple[str, str, str], list[str]]) -> list[list[str]]:
    """The groups of files to sample.

    A folder for each patient makes thousands, so similar ones are joined and the largest kept.
    """
    if len(groups) <= FEW_GROUPS:
        return list(groups.values())
    joined: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for (directory, ending, tag), files in groups.items():
        hint = MASK_WORD.search(directory)
        if hint or tag or ending not in PHOTO_SUFFIXES:
            place = directory if len(groups) <= MOST_GROUPS else hint[0] if hint else ""
            joined[place, ending, tag if MASK_WORD.search(tag) else bool(tag)] += files
    return sorted(joined.values(), key=len, reverse=True)[:MOST_GROUPS]


def _masks_among(folder: Path, names: Sequence[str]) -> Sequence[str]:
    """All or none if the first, middle and last agree. Otherwise each half is judged alone."""
    if not names:
        return []
    samples = {names[0], names[len(names) // 2], names[-1]}
    verdicts = {looks_like_mask(folder / name) for name in samples}
    if len(verdicts) == 1:
        return names if True in verdicts else []
    middle = len(names) // 2
    return [*_masks_among(folder, names[:middle]), *_masks_among(folder, names[middle:])]


def _in_one_split(first: str, second: str) -> bool:
    splits = {found[0].lower() for name in (first, second) if (found := SPLIT.search(name))}
    return len(splits) < 2


def _are_akin(masks: str, images: str) -> bool:
    """Whether two folders may be of one set. Smith_images and Jones_masks are not."""
    one, other = without_role(masks), without_role(images)
    if not one or not other or one == other:
        return True
    title = MASK_WORD.split(masks)[0]
    same_title = bool(title) and title == IMAGE_WORD.split(images)[0]
    return same_title and DIGITS.sub("", one) != DIGITS.sub("", other)


def _holds_masks_of(folder: Path, images: Sequence[str]) -> bool:
    known = {stem(name) for name in images}
    for directory, _, files in islice(os.walk(folder), FEW_GROUPS):
        fitting = (
            file
            for file in files
            if suffix(file) in SUFFIXES
            and (base_name(file) in known or split_tag(stem(file), known)[0])
        )
        if samples := list(islice(fitting, 3)):
            return any(looks_like_mask(Path(directory, file)) for file in samples)
    return False
