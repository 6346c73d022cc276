"""The other images that show one kind of ruler, with a picture of each to check it by."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from dermotrace.core.batch import each
from dermotrace.core.images import drawing
from dermotrace.core.images.ruler import Ruler, RulerKind
from dermotrace.core.picture import Pixels
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Scale
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.scales import from_ticks, measured_spacing, search_for_ruler
from dermotrace.core.study.study import Study

WIDTH, HEIGHT, STRIP = 440, 300, 110
"""Pixels of a tile's picture, and the height of the close-up under it."""
MILLIMETRES_SHOWN = 4.4
MARK = tuple(bytes.fromhex(drawing.TICKS[1:]))


@dataclass(frozen=True)
class Offer:
    """A scale measured from the image's own ticks. `tile` is a JPEG.

    `replaces` is the image's scale from another answer for the same ticks, if it has one.
    """

    identity: Identity
    scale: Scale
    tile: bytes
    replaces: Scale | None = None

    def still_holds(self, study: Study) -> bool:
        """Whether the image's scale is as it was at the search."""
        name = self.identity.name
        if self.replaces:
            return from_ticks(study, name) == self.replaces
        return not measured_spacing(study, name, self.identity.header)

    @property
    def width(self) -> float:
        """Of the picture, in millimetres."""
        assert self.scale.spacing
        return self.identity.header.size[0] * self.scale.spacing[0]


@dataclass
class RulerSheet:
    """The offers, and how many images without a scale have another kind of ruler, or none."""

    tick: float
    offers: list[Offer] = field(default_factory=list)
    other_kind: int = 0
    no_ruler: int = 0
    problems: list[str] = field(default_factory=list)


def ruler_sheet(
    study: Study, like: Scale, names: Sequence[str], progress: Progress = quietly
) -> RulerSheet:
    """Search those images that have no measured scale for the ruler that gave the scale `like`.

    Those with another answer for that ruler's ticks are offered last, so that it can be put right.
    """
    kind, sheet = RulerKind(*like.kind), RulerSheet(like.tick)

    def search(name: str) -> Offer | Ruler | None:
        own = from_ticks(study, name)
        differs = own and own.tick != like.tick and kind.is_like(RulerKind(*own.kind))
        if measured_spacing(study, name) and not differs:
            return None
        found, picture = search_for_ruler(study, name)
        if not kind.is_like(found.ruler.kind):
            return None if own else found.ruler
        ruler = found.ruler.zoomed(picture.pixels.shape[1] / picture.header.size[0])
        tile = np.vstack(
            [_overview(picture.pixels, ruler), _close_up(picture.pixels, ruler, like.tick)]
        )
        return Offer(found.identity, found.scale(like.tick), drawing.jpeg(tile, 80), own)

    for _, result in each(names, search, sheet.problems, progress):
        if isinstance(result, Offer):
            sheet.offers.append(result)
        elif result is not None:
            sheet.other_kind += bool(result)
            sheet.no_ruler += not result
    sheet.offers.sort(key=lambda offer: offer.replaces is not None)
    return sheet


def _overview(pixels: Pixels, ruler: Ruler) -> Pixels:
    zoom = min(WIDTH / pixels.shape[1], HEIGHT / pixels.shape[0])
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    cv2.polylines(small, list(np.round(ruler.ticks * zoom).astype(np.int32)), False, MARK, 2)
    tile = np.full((HEIGHT, WIDTH, 3), 58, np.uint8)
    top, left = (HEIGHT - small.shape[0]) // 2, (WIDTH - small.shape[1]) // 2
    tile[top : top + small.shape[0], left : left + small.shape[1]] = small
    return tile


def _close_up(pixels: Pixels, ruler: Ruler, tick: float) -> Pixels:
    """The ruler's middle, laid level, with a mark at each tick and a bar of one millimetre.

    Every close-up has the same millimetres, so a wrong scale stands out from its neighbours.
    """
    assert ruler.pitch
    places, per_mm = ruler.places, WIDTH / MILLIMETRES_SHOWN
    middle, (x, y) = places[len(places) // 2], places[-1] - places[0]
    zoom = per_mm * tick / ruler.pitch
    matrix = cv2.getRotationMatrix2D(tuple(middle - 0.5), np.degrees(np.arctan2(y, x)), zoom)
    matrix[:, 2] = matrix[:, 2] + (WIDTH / 2, STRIP / 2) - (middle - 0.5)
    sharp = cv2.GaussianBlur(pixels, (0, 0), 0.4 / zoom) if zoom < 0.6 else pixels
    strip = cv2.warpAffine(sharp, matrix, (WIDTH, STRIP), borderMode=cv2.BORDER_REPLICATE)
    for across in np.round((places - 0.5) @ matrix[0, :2] + matrix[0, 2]).astype(int).tolist():
        cv2.line(strip, (across, 0), (across, 14), MARK, 2)
    cv2.rectangle(
        strip, (WIDTH // 2, STRIP - 12), (WIDTH // 2 + round(per_mm), STRIP - 6), MARK, -1
    )
    return np.asarray(strip)
