"""A reader's accepted outlines, gathered from their folders at training size."""

from dataclasses import dataclass

import numpy as np
import shapely

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Mask, Size
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import Lesson
from dermotrace.core.study import holdout
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.selection import Chosen, check_untouched, verified
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted
from dermotrace.models.preprocess import landscape, working_copy
from dermotrace.models.training.samples import Sample, pack
from dermotrace.models.tuning.outcome import Owner, Place, Request

UNCHANGED_WEIGHT = 0.4
"""A proposal that was good enough says less about a reader's border than one they corrected."""


@dataclass(frozen=True)
class Accepted:
    """One outline with its image, and what is known of it.

    `key` is that of its reader's work on it, and `size` the full image's.
    `taught` are the hashes of the models that were trained on it.
    `unseen` has, for those that learnt from it only after their check, what they drew before.
    """

    place: Place
    key: str
    size: Size
    sample: Sample
    case: holdout.Case
    unchanged: bool
    confirmed: bool
    taught: frozenset[str]
    unseen: dict[str, Outline]
    owner: Owner | None = None

    def as_mask(self, outline: Outline) -> Mask:
        """An outline on the full image, as a mask like the sample's."""
        height, width = self.sample.load()[1].shape
        small = (height, width) if self._is_portrait else (width, height)
        return landscape(_scaled(outline, small).to_mask().view(np.uint8)).view(bool)

    def as_outline(self, mask: Mask) -> Outline:
        """A mask like the sample's, as an outline on the full image."""
        return _scaled(Outline.from_mask(mask.T if self._is_portrait else mask), self.size)

    @property
    def _is_portrait(self) -> bool:
        return self.size[1] > self.size[0]


def gather(request: Request, problems: list[str], progress: Progress) -> list[Accepted]:
    """Each image once, even if the folders lie within each other. Bad ones go to `problems`."""
    wanted = {}
    for folder in request.folders:
        study = Study.settled(folder, request.reader)
        taken = ReadingSession.resume(study).select(request.take, edited=request.edited)
        chosen = verified(study, taken, problems, progress)
        own = [item for item in chosen if not item.by_model]
        if unreviewed := len(chosen) - len(own):
            problems.append(
                f"Left out of {folder}: {counted(unreviewed, 'imported mask')} that a model drew "
                "and nobody has reviewed."
            )
        for item, case in zip(own, holdout.cases_of(study, own), strict=True):
            wanted[(study.folder / item.name).resolve()] = study, item, case
        study.index.flush()
    return [one for _, one in each(list(wanted.values()), lambda w: _read(*w), problems, progress)]


def _read(study: Study, item: Chosen, case: holdout.Case) -> Accepted:
    preview, outline = read_preview(study.folder / item.name), item.outline()
    check_untouched(study, item)
    if outline.size != preview.header.size:
        raise UserError(f"{item.name} has changed since it was outlined.")
    pixels = working_copy(preview.pixels)
    mask = _scaled(outline, (pixels.shape[1], pixels.shape[0])).to_mask()
    unchanged = item.work.is_unchanged(item.revision)
    lessons = [(work, lesson) for work in study.works_on(item.name) for lesson in work.all(Lesson)]
    return Accepted(
        (study.folder, item.name),
        item.work.key,
        outline.size,
        Sample(item.name, pack(pixels, mask), weight=UNCHANGED_WEIGHT if unchanged else 1.0),
        case,
        unchanged,
        any(work.is_confirmed(item.revision) for work in study.works_on(item.name)),
        frozenset(lesson.model for work, lesson in lessons if work.has_taught(lesson.model)),
        {lesson.model: work.draft(lesson).outline for work, lesson in lessons if lesson.draft},
        (item.work.journal.review, item.work.journal.reader),
    )


def _scaled(outline: Outline, size: Size) -> Outline:
    scale = np.divide(size, outline.size)
    return Outline(shapely.transform(outline.shape, lambda points: points * scale), size)
