"""A study's labels: what its readers outline besides the lesion. All readers share the list."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import name_key
from dermotrace.core.images.lesion_label import is_background, is_lesion
from dermotrace.core.storage.records import Label
from dermotrace.core.study.study import Study

STRUCTURES = {
    "pigment_network": "Pigment network",
    "negative_network": "Negative network",
    "streaks": "Streaks",
    "globules": "Globules",
    "milia_like_cyst": "Milia-like cysts",
    "blue_white_veil": "Blue-white veil",
    "regression": "Regression",
    "vessels": "Vessels",
}
"""The dermoscopic structures, by their names in files. The first five are those of ISIC."""
COLOURS = (
    "#C6F35B", "#8F7BFF", "#FF4DE1", "#009E9E", "#FFD9A0",
    "#3D8BFF", "#C8C8C8", "#FF4D3D", "#FFA000", "#00E0A0",
)  # fmt: skip
"""They differ in lightness as well as hue. Those most like the first readers' colours come last."""
LONGEST_NAME = 60
"""DICOM allows a segment's label 64 characters."""


@lru_cache(2**10)
def slug(name: str) -> str:
    """How a label is spelled in a file's name. Names with the same slug mean the same label."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in name_key(name))
    plain = "_".join("".join(kept).split())
    return "milia_like_cyst" if plain == "milia_like_cysts" else plain


def labels_of(study: Study) -> list[Label]:
    """The labels as they stand, hidden ones too, in the order in which they were added."""
    last = {label.key: label for _, label in study.history(Label)}
    standing = (label for label in last.values() if not label.withdrawn)
    return sorted(standing, key=lambda label: (label.number, label.key))


def label_names(study: Study) -> dict[str, str]:
    """By key, a name for every label that there ever was. No two give one file name."""
    last = {label.key: label for _, label in study.history(Label)}
    names: dict[str, str] = {}
    for label in sorted(last.values(), key=lambda own: (own.withdrawn, own.number, own.key)):
        name = label.name
        while slug(name) in map(slug, names.values()):  # two readers may have chosen it at once
            name += " 2"
        names[label.key] = name
    return names


def colour_of(label: Label) -> str:
    return COLOURS[label.number % len(COLOURS)]


def label_called(labels: Iterable[Label], name: str) -> Label | None:
    """The label that a file or a user means: by its name or, failing that, its first name."""
    known = list(labels)
    by_slug = {label.key: label for label in known} | {slug(label.name): label for label in known}
    return by_slug.get(slug(name))


def new_labels(present: Sequence[Label], names: Iterable[str]) -> list[Label]:
    """A record for each of the names that no label has yet.

    The key comes from the name, so that two readers who add the same label get one.
    """
    labels = list(present)
    for name in map(checked_name, names):
        if not any(slug(label.name) == slug(name) for label in labels):
            key = slug(name)
            while any(label.key == key for label in labels):
                key += "_"
            number = max((label.number for label in labels), default=-1) + 1
            labels.append(Label(key=key, name=STRUCTURES.get(name, name), number=number))
    return labels[len(present) :]


def renamed(present: Sequence[Label], label: Label, name: str) -> Label:
    name = checked_name(name)
    if any(slug(other.name) == slug(name) for other in present if other.key != label.key):
        raise UserError(f"There is a label called {name} already.")
    return replace(label, name=name)


def checked_name(name: str) -> str:
    """The name with its spaces tidied. Raises if no label can have it."""
    name = " ".join(name.split())
    if not slug(name):
        raise UserError("A label's name needs a letter or a digit.")
    if is_lesion(slug(name)) or is_background(slug(name)):
        raise UserError(f"“{name}” has a meaning of its own. Give the label another name.")
    if len(name) > LONGEST_NAME or len(name.encode(errors="replace")) > 2 * LONGEST_NAME:
        raise UserError(f"{name[:20]}… is too long for a label: {LONGEST_NAME} characters at most.")
    return name
