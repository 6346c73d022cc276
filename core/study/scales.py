"""Scales: from a ruler's ticks or a dragged length, and carried to other images.

These functions give records, which `ReadingSession.add` keeps as one step of undo.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Point
from dermotrace.core.images.read import read_preview
from dermotrace.core.images.ruler import Ruler, RulerKind, find_ruler
from dermotrace.core.picture import Header, Picture, Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Scale
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.repeats import original
from dermotrace.core.study.study import Study

TICK_STEPS = (0.1, 0.2, 0.5, 1.0)
"""The millimetres between the finest ticks of the instruments that there are."""
SEARCH_SIDE = 1800
SOURCES = {
    "": "No scale is known.",
    "ruler": "Scale from a length dragged by hand.",
    "DICOM": "Scale from the DICOM file.",
    "assumed": "Scale assumed, from another image.",
}


@dataclass(frozen=True)
class FoundRuler:
    """What a search of one image gave. The ruler is in the pixels of the full-size image."""

    identity: Identity
    ruler: Ruler

    def scale(self, tick: float) -> Scale:
        """The scale if its finest ticks are `tick` millimetres apart."""
        assert self.ruler.pitch and self.ruler.kind
        along = self.ruler.places[-1] - self.ruler.places[0]
        step = along * self.ruler.pitch / math.hypot(*along)
        spacing = _spacing(self.identity.header, step, tick)
        return Scale(spacing=spacing, source="ruler", tick=tick, kind=tuple(self.ruler.kind))


def search_for_ruler(study: Study, name: str) -> tuple[FoundRuler, Picture]:
    """Look for a ruler in an image. Also returns the picture searched, which may be reduced."""
    identity, picture = study.identify(name), read_preview(study.folder / name, SEARCH_SIDE)
    zoom = picture.header.size[0] / picture.pixels.shape[1]
    return FoundRuler(identity, find_ruler(picture.pixels).zoomed(zoom)), picture


def dragged_scale(header: Header, start: Point, end: Point, millimetres: float) -> Scale:
    return Scale(spacing=_spacing(header, np.subtract(end, start), millimetres), source="ruler")


def measured_spacing(study: Study, name: str, header: Header | None = None) -> Spacing | None:
    """The image's scale, unless that is only assumed from another's."""
    spacing, source = study.scale(name, header)
    return None if source == "assumed" else spacing


def from_ticks(study: Study, name: str) -> Scale | None:
    """The image's scale, if it came from a ruler's ticks."""
    given = study.newest(Scale, original(name))
    return given if given and given.spacing and given.tick else None


def earlier_answer(study: Study, kind: RulerKind | None) -> float | None:
    """The millimetres between ticks that were last given for a ruler of this kind."""
    scales = (from_ticks(study, name) for name in list(study.works()))
    alike = [scale for scale in scales if scale and RulerKind(*scale.kind).is_like(kind)]
    return max(alike, key=lambda scale: scale.order).tick if alike else None


def scale_words(study: Study, name: str, header: Header | None = None) -> str:
    """A sentence on where the image's scale came from."""
    if scale := from_ticks(study, name):
        return f"Scale from this image's ruler, with ticks {scale.tick:g} mm apart."
    return SOURCES[study.scale(name, header)[1]]


def copied_scales(
    study: Study, source: str, targets: Sequence[str], progress: Progress = quietly
) -> tuple[list[tuple[Identity, Scale]], list[str]]:
    """The source's scale for the images that were taken the same way, and why not for others."""
    if not (spacing := study.scale(source)[0]):
        raise UserError(f"{source} has no scale to copy. Set it from the ruler first.")
    model, problems = study.header(source), list[str]()
    # A copy of a copy follows the image that was measured, so that no two follow each other.
    given = study.newest(Scale, original(source))
    measured = study.name_of(given.copied_from) if given and given.spacing else None
    key = study.begin(study.identify(measured or original(source))).key

    def copy(name: str) -> tuple[Identity, Scale]:
        header = study.header(name)
        if measured_spacing(study, name):
            raise UserError(f"{name} has a scale of its own.")
        if sorted(header.size) != sorted(model.size) or header.camera != model.camera:
            raise UserError(f"{name} has another size, camera or zoom.")
        turned = spacing if header.size == model.size else spacing[::-1]
        return study.identify(name), Scale(spacing=turned, source="assumed", copied_from=key)

    return [pair for _, pair in each(targets, copy, problems, progress)], problems


def _spacing(header: Header, line: np.ndarray, millimetres: float) -> Spacing:
    # A DICOM file's pixels may not be square, and then their proportions still hold.
    proportions = np.array(header.spacing or (1.0, 1.0))
    x, y = (proportions * millimetres / np.hypot(*(line * proportions))).tolist()
    return x, y
