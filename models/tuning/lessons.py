"""A reader's outlines, gathered from their folders at training size."""

from dataclasses import dataclass

import numpy as np
import shapely

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.read import read_preview
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import Lesson
from dermotrace.core.study import holdout
from dermotrace.core.study.selection import Chosen, select
from dermotrace.core.study.study import Study
from dermotrace.models.preprocess import working_copy
from dermotrace.models.training.samples import Sample, pack
from dermotrace.models.tuning.outcome import Place, Request

UNCHANGED_WEIGHT = 0.4
"""A proposal that was good enough says less about a reader's border than one they corrected."""


@dataclass(frozen=True)
class Outlined:
    """`taught` are the hashes of the models that were trained on it."""

    place: Place
    sample: Sample
    case: holdout.Case
    unchanged: bool
    confirmed: bool
    taught: frozenset[str]


def gather(request: Request, problems: list[str], progress: Progress) -> list[Outlined]:
    """Each image once, even if the folders lie within each other."""
    wanted = {}
    for folder in request.folders:
        study = Study.settled(folder, request.reader)
        chosen = select(study, edited=request.edited)
        readable = [item for item, _ in each(chosen, lambda c, s=study: s.header(c.name), problems)]  # type: ignore[misc]
        for item, case in zip(readable, holdout.cases_of(study, readable), strict=True):
            wanted[(study.folder / item.name).resolve()] = study, item, case
        study.index.flush()
    return [one for _, one in each(list(wanted.values()), lambda w: _read(*w), problems, progress)]


def _read(study: Study, item: Chosen, case: holdout.Case) -> Outlined:
    preview, outline = read_preview(study.folder / item.name), item.outline()
    if outline.size != preview.header.size:
        raise UserError(f"{item.name} has changed since it was outlined.")
    pixels = working_copy(preview.pixels)
    size = pixels.shape[1], pixels.shape[0]
    scale = np.divide(size, outline.size)
    mask = Outline(shapely.transform(outline.shape, lambda points: points * scale), size).to_mask()
    unchanged = item.work.is_unchanged(item.revision)
    return Outlined(
        (study.folder, item.name),
        Sample(item.name, pack(pixels, mask), weight=UNCHANGED_WEIGHT if unchanged else 1.0),
        case,
        unchanged,
        item.work.is_confirmed(item.revision),
        frozenset(lesson.model for lesson in item.work.all(Lesson) if not lesson.held_out),
    )
