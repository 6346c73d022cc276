"""What somebody's file holds for one image, waiting to be matched with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Size

BY_MODEL = "drawn by a model"
"""What our exports say of an outline that no person drew or corrected."""


@dataclass(frozen=True)
class Target:
    """The image that a file was matched with, and its upright size."""

    path: Path
    size: Size


@dataclass
class Regions:
    """An outline for each label, at the size that the file gives. With none, there is no lesion.

    An empty outline says that its label was looked for, and is absent.
    `flaws` say why a label has no outline, and `notes` what else was left out. `numbered` labels
    have no names, and count the lesion's parts. `declared` are all the labels that the file knows.
    """

    outlines: dict[str, Outline] = field(default_factory=dict)
    flaws: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    numbered: bool = False
    declared: list[str] = field(default_factory=list)
    by_model: bool = False

    @property
    def labels(self) -> list[str]:
        return list(self.outlines | self.flaws)


@dataclass(frozen=True, eq=False)
class Found:
    """One image's outlines in the file at `path`. `load` reads them once the image is known.

    Attributes
    ----------
    image
        The image's name as the file gives it, or "" if the file's own name says which it is.
    mentions
        The image that a file also names inside, as labelme does. It checks the match by name.
    uid
        The DICOM image that the file refers to.
    annotator
        Who drew it, in a file of several people's work.
    attribute
        The file has just one label, which is not the lesion.
    """

    path: Path
    load: Callable[[Target], Regions]
    image: str = ""
    mentions: str = ""
    uid: str = ""
    annotator: str = ""
    attribute: bool = False


class NotOutlines(Exception):
    """The file is sound, but of another kind. The message says which."""
