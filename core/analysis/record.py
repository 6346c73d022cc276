"""The picture for the patient's record: outline, scale bar, sizes, date, reader, note, fields."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw

from dermotrace.core import png
from dermotrace.core.analysis.lettering import Lettering
from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.lesions import Lesion, separate_lesions
from dermotrace.core.geometry.measurements import Measurements
from dermotrace.core.geometry.millimetres import bar_length, margin_round
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.geometry.overlap import share_of
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_image
from dermotrace.core.picture import Pixels, Spacing
from dermotrace.core.storage.records import RecordFields
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.labels import colour_of, labels_of
from dermotrace.core.study.scales import scale_words
from dermotrace.core.study.study import Study

SMALLEST_LETTERS, SHARP_PRINT = 12, 2100
"""Pixels: the height of the words under a small picture, and the long side for a printed page."""
INK, QUIET = "#1A1A1A", "#5A5A5A"
A4, PAGE_MARGIN, PAGE_DPI = np.array([210, 297]), 15, 300
SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")


@dataclass(frozen=True)
class RecordCard:
    """All that is drawn and written on one image's picture.

    Attributes
    ----------
    signed
        Who outlined it and when, from `signature`.
    details
        The date of the photograph and the chosen fields, each with its name.
    margin
        Millimetres round the lesion to draw a line at, or 0.
    title
        What to call the image, if not by its name.
    labels
        The name, colour and outline of each label that was looked for.
    """

    name: str
    outline: Outline
    spacing: Spacing | None
    scale: str
    signed: str
    note: str = ""
    details: tuple[tuple[str, str], ...] = ()
    margin: float = 0.0
    title: str = ""
    labels: tuple[tuple[str, str, Outline], ...] = ()

    @classmethod
    def of(
        cls, study: Study, name: str, outline: Outline, fields: Fields, signed: str, note: str
    ) -> "RecordCard":
        """With the study's scale, and of `fields` only the date and those chosen for records."""
        columns = dict.fromkeys([fields.roles.date, *chosen_fields(study)])
        details = tuple((c, value) for c in columns if (value := fields.value(name, c)))
        return cls(
            name, outline, study.scale(name)[0], scale_words(study, name), signed, note, details
        )

    def with_margin(self, millimetres: float) -> "RecordCard":
        return replace(self, margin=millimetres if self.spacing else 0.0)

    @cached_property
    def lesions(self) -> list[Lesion]:
        return separate_lesions(self.outline, self.spacing)

    @cached_property
    def margin_line(self) -> shapely.Geometry | None:
        if self.margin and self.spacing and not self.outline.is_empty:
            return margin_round(self.outline, self.spacing, self.margin)
        return None

    def with_labels(self, study: Study, outlines: Mapping[str, Outline]) -> "RecordCard":
        """`outlines` are by key. Hidden labels are left out."""
        shown = (own for own in labels_of(study) if own.key in outlines and not own.hidden)
        return replace(self, labels=tuple((o.name, colour_of(o), outlines[o.key]) for o in shown))

    def lines(self) -> Iterator[tuple[str, str]]:
        """The words under the picture, each with its colour, or with that of its label."""
        yield self.title or self.name, INK
        if self.details:
            yield "   ·   ".join(f"{column}: {value}" for column, value in self.details), INK
        lesions = self.lesions
        for lesion in lesions:
            yield (f"{lesion.letter}: " if len(lesions) > 1 else "") + _sizes(lesion.size), INK
        if not lesions:
            yield "No lesion is outlined.", INK
        elif self.outline.runs_off:
            yield "The outline runs off the picture: these sizes are of the part in view.", INK
        if margin := self.margin_line:
            is_whole = shapely.box(0, 0, *self.outline.size).covers(margin)
            rest = "" if is_whole else " Part of it lies outside the picture."
            yield f"The outer line is a margin of {self.margin:g} mm.{rest}", INK
        for name, colour, outline in self.labels:
            if share := share_of(outline, self.outline):
                yield f"{name}: {share:.1%} of the lesion", colour
            elif not outline.is_empty:
                yield name, colour
        if absent := [name for name, _, outline in self.labels if outline.is_empty]:
            yield f"Absent: {', '.join(absent)}", INK
        if self.note:
            yield f"Note: {self.note}", INK
        yield f"{self.signed} {self.scale}", QUIET


def chosen_fields(study: Study) -> tuple[str, ...]:
    """The fields that the study's readers have chosen to print."""
    return (study.newest(RecordFields) or RecordFields()).names


def signature(readers: str, at: float, *, accepted: bool) -> str:
    day = date.fromtimestamp(at).isoformat()
    if accepted:
        return f"Outline accepted by {readers} on {day}."
    return f"Outline not yet accepted ({readers}, {day})."


def record_picture(folder: Path, card: RecordCard, least: int = 0) -> Pixels:
    """The image with what is drawn on it, and the words below.

    It has its full size, or is enlarged to a long side of `least` pixels.
    """
    pixels, (width, height) = read_image(folder / card.name).pixels, card.outline.size
    if pixels.shape[:2] != (height, width):
        raise UserError(f"{card.name} has been changed since it was outlined. Open it again.")
    if (zoom := least / max(width, height)) > 1:
        enlarged = Image.fromarray(pixels).resize((round(width * zoom), round(height * zoom)))
        pixels = np.asarray(enlarged)
    lines = [*((own, colour) for _, colour, own in card.labels), (card.outline, drawing.OUTLINE)]
    if margin := card.margin_line:
        margin = shapely.transform(margin, lambda points: points * max(zoom, 1))
    pixels = drawing.drawn(pixels, lines, thin=True, margin=margin)
    size = max(round(max(pixels.shape[:2]) / 56), SMALLEST_LETTERS)
    _mark(pixels, card, size)
    caption = _caption(card, max(pixels.shape[1], 20 * size), size)
    if spare := caption.shape[1] - pixels.shape[1]:
        sides = spare // 2, spare - spare // 2
        pixels = np.pad(pixels, ((0, 0), sides, (0, 0)), constant_values=255)
    return np.vstack([pixels, caption])


def save_record(study: Study, card: RecordCard, path: Path) -> None:
    """Write the picture as PNG, as JPEG or on one A4 page of PDF, as the suffix says."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"{path.name} must end in .pdf, .png or .jpg.")
    if suffix != ".pdf" and path.resolve().is_relative_to(study.folder):
        raise UserError(
            f"{path.name} would be taken for one of the study's images. Save it in another folder."
        )
    pixels = record_picture(study.folder, card, SHARP_PRINT if suffix == ".pdf" else 0)
    with replacing(path) as partial:
        if suffix == ".png":
            partial.write_bytes(png.encode(pixels))
        else:
            partial.write_bytes(_pdf(pixels) if suffix == ".pdf" else drawing.jpeg(pixels, 92))


def _sizes(size: Measurements) -> str:
    digits, unit = 1 if size.unit == "mm" else 0, size.unit
    return (
        f"{size.longest:,.{digits}f} × {size.across:,.{digits}f} {unit}   ·   "
        f"area {size.area:,.{digits}f} {unit}²   ·   perimeter {size.perimeter:,.{digits}f} {unit}"
    )


def _mark(pixels: Pixels, card: RecordCard, size: int) -> None:
    """Draw the scale bar, and the letters of separate lesions."""
    height, width = pixels.shape[:2]
    zoom, font, halo = width / card.outline.size[0], Lettering("", size).plain, max(size // 10, 1)

    def write(pen: ImageDraw.ImageDraw, x: float, y: float, text: str) -> None:
        pen.text((x, y), text, "white", font, "ms", stroke_width=halo, stroke_fill=INK)

    for lesion in card.lesions if len(card.lesions) > 1 else ():
        baseline = max(lesion.top[1] * zoom - size / 3, size)
        first = max(int(baseline) - 2 * size, 0)
        with _pen_on(pixels[first : first + 3 * size]) as pen:
            write(pen, lesion.top[0] * zoom, baseline - first, lesion.letter)
    if card.spacing:
        length, band = bar_length(card.outline.size[0] * card.spacing[0] / 4), min(4 * size, height)
        right, bottom = width - size, band - size
        left, top = right - length / card.spacing[0] * zoom, bottom - size / 4
        with _pen_on(pixels[-band:]) as pen:
            pen.rectangle((left - halo, top - halo, right + halo, bottom + halo), INK)
            pen.rectangle((left, top, right - 1, bottom), "white")
            write(pen, (left + right) / 2, top - size / 2, f"{length:g} mm")


@contextmanager
def _pen_on(rows: Pixels) -> Iterator[ImageDraw.ImageDraw]:
    """Draw on a few rows in place. Handing Pillow the whole picture would copy it twice."""
    picture = Image.fromarray(rows)
    yield ImageDraw.Draw(picture)
    rows[:] = np.asarray(picture)


def _caption(card: RecordCard, width: int, size: int) -> Pixels:
    rows = []
    for text, colour in card.lines():
        lettering = Lettering(text, round(0.85 * size) if colour == QUIET else size)
        room = width - (2 if colour in (INK, QUIET) else 4) * size
        rows += [(line, lettering, colour) for line in lettering.lines(room)]
    leading = 1.5 * size
    page = Image.new("RGB", (width, round(len(rows) * leading + size)), "white")
    pen = ImageDraw.Draw(page)
    for number, (line, lettering, colour) in enumerate(rows, 1):
        left, base = size, number * leading
        if colour not in (INK, QUIET):
            pen.rectangle((left, base - 0.5 * size, 2.4 * size, base - 0.2 * size), colour, INK)
            left, colour = 3 * size, INK
        lettering.write(pen, left, base, line, colour)
    return np.asarray(page)


def _pdf(pixels: Pixels) -> bytes:
    dots, picture = PAGE_DPI / 25.4, Image.fromarray(pixels)
    zoom = ((A4 - 2 * PAGE_MARGIN) * dots / picture.size).min()
    picture = picture.resize((round(picture.width * zoom), round(picture.height * zoom)))
    page = Image.new("RGB", (round(A4[0] * dots), round(A4[1] * dots)), "white")
    page.paste(picture, ((page.width - picture.width) // 2, round(PAGE_MARGIN * dots)))
    page.save(data := io.BytesIO(), "PDF", resolution=PAGE_DPI, quality=92, subsampling=0)
    return data.getvalue()
