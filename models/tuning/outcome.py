"""What a fine-tune or a check found, and acting on it. None of this needs torch."""

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from dermotrace.core.storage.records import Lesson
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.card import hash_of

FEWEST_OUTLINES = 20
Place = tuple[Path, str]
"""A folder, and an image's name in it."""


@dataclass(frozen=True)
class Request:
    """With `edited`, outlines that were corrected but not accepted count too.

    With a `candidate` model file, nothing is trained: that model is checked against the one in use.
    """

    folders: tuple[Path, ...]
    reader: str
    edited: bool = False
    candidate: Path | None = None
    device: str = "auto"


@dataclass(frozen=True)
class Status:
    words: str
    share: float
    seconds_left: float | None = None
    loss: float | None = None


@dataclass(frozen=True)
class Example:
    """One checked image: Dice and a JPEG for the model in use, and for the new one."""

    name: str
    dice: tuple[float, float]
    pictures: tuple[bytes, bytes]


@dataclass(frozen=True)
class Outcome:
    """`before` and `after` are mean Dice on the checked images. `roles` is True if held out."""

    reason: str
    failed: bool = False
    better: bool = False
    before: float | None = None
    after: float | None = None
    checked: int = 0
    examples: tuple[Example, ...] = ()
    set_aside: dict[Place, str] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    roles: dict[Place, bool] = field(default_factory=dict)
    weights: bytes = b""
    adopted: bool = False
    model: str = ""


def too_few(count: int) -> str:
    """Why a fine-tune cannot start yet, or "" if it can."""
    if count >= FEWEST_OUTLINES:
        return ""
    return (
        f"Fine-tuning needs {FEWEST_OUTLINES} accepted outlines, and you have {count}. "
        f"Accept {FEWEST_OUTLINES - count} more."
    )


def conclude(outcome: Outcome, reader: str) -> Outcome:
    """Note each image's role in its study and, only after that, put a better model into use."""
    digest = hash_of(outcome.weights) if outcome.better else ""
    for folder in {folder for folder, _ in outcome.roles}:
        study = Study.settled(folder, reader)
        for (own, name), held_out in outcome.roles.items():
            if own == folder:
                study.record(study.identify(name), Lesson(held_out=held_out, model=digest))
        study.save()
    if outcome.better:
        library.use(library.take_in(outcome.weights, library.TUNED, f"tuned-{date.today()}").name)
    return replace(outcome, adopted=outcome.better, model=library.in_use().name, weights=b"")
