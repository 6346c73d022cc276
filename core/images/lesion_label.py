"""Which of the labels in somebody's file is the lesion."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from dermotrace.core.wording import listed

LESION = "lesion"
CALLED_LESION = re.compile(r"(skin[ _-]?)?lesions?[ _-]?\d*")
NO_LESION = re.compile(r"(no|not|non|without)[ _-]?(an? )?(skin[ _-]?)?lesions?")
OTHER_THING = re.compile(r"(ruler|scale|hair|ink|marker|bubble|((normal|healthy)[ _-]?)?skin)s?")


def lesion_among(
    labels: Collection[str],
    wanted: Collection[str] = (),
    *,
    numbered: bool = False,
    declared: Collection[str] = (),
) -> list[str]:
    """The labels that make up the lesion, or none if that is unclear.

    They are those that the user asked for, or else those called lesion, or else the only one.
    `numbered` labels count the lesion's parts. If the labels that the file has `declared` include
    the lesion, no other stands in for it, and a ruler or the skin never does.
    """
    asked = set(map(label_key, wanted))
    if chosen := [label for label in labels if label_key(label) in asked]:
        return chosen
    if called := [label for label in labels if is_lesion(label)]:
        return called
    if any(is_lesion(label) or label_key(label) in asked for label in declared):
        return []
    if any(says_no_lesion(label) or OTHER_THING.fullmatch(label_key(label)) for label in labels):
        return []
    return list(labels) if numbered or len(set(map(label_key, labels))) == 1 else []


def is_lesion(label: str) -> bool:
    return bool(CALLED_LESION.fullmatch(label_key(label)))


def says_no_lesion(label: str) -> bool:
    return bool(NO_LESION.fullmatch(label_key(label)))


def is_background(label: str) -> bool:
    """Such a label marks what is not part of any other."""
    return label_key(label).strip("_") in ("background", "ignore")


def label_key(label: str) -> str:
    """The same for spellings that differ in case, accents or spaces."""
    letters = unicodedata.normalize("NFKD", label.casefold())
    bare = "".join(c for c in letters if not "\u0300" <= c <= "\u036f" and c not in "\u200b\ufeff")
    return " ".join(bare.split())


def quoted(labels: Iterable[str]) -> str:
    """Labels for a message, each in quotes and without control characters."""
    return listed(f"“{''.join(c if c.isprintable() else ' ' for c in label)}”" for label in labels)
