"""What a fine-tune or a check found, and acting on it. None of this needs torch."""

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage import unsaved
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.storage.records import Lesson, next_clock
from dermotrace.core.storage.review_folders import ReviewFolder
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.models import library
from dermotrace.models.card import hash_of

FEWEST_OUTLINES = 20
STAGE_STARTS = READING, LEARNING, CHECKING, FINISHING = 0.0, 0.12, 0.7, 0.74
"""The share of a fine-tune that is done when each of its stages begins."""
Place = tuple[Path, str]
"""A folder, and an image's name in it."""
Owner = tuple[ReviewFolder, str]


@dataclass(frozen=True)
class Request:
    """With `edited`, outlines that were corrected but not accepted count too.

    With a `candidate` model file, nothing is trained: that model is checked against the one in use.
    `seconds` replaces the usual limit on the time spent training.
    """

    folders: tuple[Path, ...]
    reader: str
    edited: bool = False
    candidate: Path | None = None
    device: str = "auto"
    seconds: float | None = None
    take: Take = Take.ACCEPTED


@dataclass(frozen=True)
class Status:
    """What is being done, and the share of the whole job that is done."""

    words: str
    share: float
    seconds_left: float | None = None


@dataclass(frozen=True)
class Example:
    """One checked image: Dice and a JPEG for the model in use, and for the new one."""

    name: str
    dice: tuple[float, float]
    pictures: tuple[bytes, bytes]


@dataclass(frozen=True)
class Role:
    """How a fine-tune used the image of the work with this `key`.

    `unseen` is what the new model drew on a held-out image, if it then went on to learn from it.
    `owner` is the review folder and the reader of that work, for when `folder` has gone.
    """

    folder: Path
    key: str
    held_out: bool
    unseen: Outline | None = None
    owner: Owner | None = None


@dataclass(frozen=True)
class Outcome:
    """What came of it. `before` and `after` are mean Dice on the checked images.

    `advice` says what would help if the model was no better, and `device` where it was trained.
    """

    reason: str
    failed: bool = False
    better: bool = False
    before: float | None = None
    after: float | None = None
    checked: int = 0
    examples: tuple[Example, ...] = ()
    set_aside: dict[Place, str] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    roles: tuple[Role, ...] = ()
    weights: bytes = b""
    adopted: bool = False
    model: str = ""
    advice: str = ""
    device: str = ""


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
    for folder in {role.folder for role in outcome.roles}:
        roles = [role for role in outcome.roles if role.folder == folder]
        try:
            _note_roles(Study.settled(folder, reader), roles, digest)
        except NotSaved as error:
            if not error.kept:
                raise
        except (UserError, OSError):  # a folder that has gone must not cost the reader the model
            _send_after(roles, digest)
    if outcome.better:
        library.use(library.take_in(outcome.weights, library.TUNED, f"tuned-{date.today()}").name)
    return replace(outcome, adopted=outcome.better, model=library.in_use().name, weights=b"")


def _note_roles(study: Study, roles: list[Role], model: str) -> None:
    for role in roles:
        (lesson, blobs), name = _lesson(role, model), study.name_of(role.key)
        own = study.work(name) if name else None
        if name and not (own and own.key == role.key):  # a colleague's outline
            study.record(study.identify(name), lesson, blobs)
        else:
            study.add_to(role.key, lesson, blobs)
    study.save()


def _send_after(roles: list[Role], model: str) -> None:
    """Save the roles where their folder has been moved to, or keep them until it is in reach."""
    for owner in filter(None, {role.owner for role in roles}):
        review, reader = owner
        if moved := review.find_moved():
            review.move(*moved)
        lessons = [_lesson(role, model) for role in roles if role.owner == owner]
        blobs = {blob_name(blob): blob for _, own in lessons for blob in own}
        records = [replace(lesson, clock=next_clock(0, lesson.at)) for lesson, _ in lessons]
        unsaved.keep(reader, review, records, blobs)
    unsaved.retry_unsaved()


def _lesson(role: Role, model: str) -> tuple[Lesson, list[bytes]]:
    blobs = [Draft(role.unseen).to_bytes()] if role.unseen else []
    draft = blob_name(blobs[0]) if blobs else ""
    return Lesson(image=role.key, held_out=role.held_out, model=model, draft=draft), blobs
