"""What a model thinks of one image."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from dermotrace.core.editing import border_points
from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.margins import with_margin
from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, Point, filled
from dermotrace.core.picture import Mask, Pixels, Size

UNSURE = 1.5
"""Logits within this of the border are where the model is unsure."""
SPECK = 0.6
"""A part with less than this share of the strongest part's evidence is dropped."""
NEEDS_A_LOOK = 0.8


@dataclass(frozen=True, eq=False)
class Proposal:
    """What a model makes of one image: its outline, how sure it is, and the evidence for both.

    Attributes
    ----------
    logits
        The evidence, on a small grid that covers the whole image: positive on the lesion, and
        zero on its border.
    size
        The image's (width, height). Outlines and points are in those pixels.
    model
        The hash of the model that made it.
    pixels
        The image, usually reduced, which helps to guide border points.
    adjustment
        What a `Style` did to it, or None if it is the model's own.

    Examples
    --------
    >>> proposal = Segmenter.load().propose_file("mole.jpg")
    >>> mask = proposal.outline.to_mask()
    >>> corrected = proposal.through([(410, 220), (180, 305)])
    """

    logits: np.ndarray
    size: Size
    model: str = ""
    pixels: Pixels | None = None
    adjustment: "Adjustment | None" = None

    @cached_property
    def outline(self) -> Outline:
        """The lesion, without specks or holes. It is empty if the model sees none."""
        cleaned = np.where(self._lesion, self.logits, -np.abs(self.logits))
        outline = self._traced(cleaned)
        return outline.with_shape(filled(outline.shape))

    @cached_property
    def confidence(self) -> float:
        """From 0 to 1: the area that is surely lesion over the area that may be.

        It is the model's own, whatever a style has done since.
        """
        if self.adjustment:
            return self.plain.confidence
        sure = np.count_nonzero(self._lesion & (self.logits > UNSURE))
        return int(sure) / max(int(np.count_nonzero(self.logits > -UNSURE)), 1)

    @property
    def plain(self) -> "Proposal":
        """The model's own proposal, before any style."""
        return self.adjustment.plain if self.adjustment else self

    @cached_property
    def unsure(self) -> Outline:
        """The band in which the border could as well lie."""
        wide, narrow = (self._traced(self.logits + shift) for shift in (UNSURE, -UNSURE))
        return wide.with_shape(wide.shape - narrow.shape)

    @property
    def guide(self) -> Guide:
        """What steers the edits of its outline."""
        return Guide(self.pixels, self.logits)

    def through(self, points: Iterable[Point]) -> Outline:
        """The outline bent through border points (x, y), as if they were clicked in turn."""
        return border_points.through(Draft(self.outline), points, self.guide).outline

    @cached_property
    def _lesion(self) -> Mask:
        return without_specks(self.logits)

    def _traced(self, field: np.ndarray) -> Outline:
        scale = np.divide(self.size, field.shape[::-1])
        shape = shapely.transform(raster.level_set(field), lambda points: points * scale)
        return Outline.empty(self.size).with_shape(shape)


@dataclass(frozen=True)
class Adjustment:
    """A style's threshold and margin, and the proposal that they were applied to."""

    plain: Proposal
    threshold: float
    margin: float


def without_specks(logits: np.ndarray) -> Mask:
    """Where the logits are positive, less the parts with little evidence."""
    count, labels = cv2.connectedComponents((positive := logits > 0).view(np.uint8))
    if count < 3:
        return np.asarray(positive)
    evidence = np.bincount(labels[positive], logits[positive])
    return np.asarray((evidence > SPECK * evidence.max())[labels])


def solid_lesion(logits: np.ndarray) -> Mask:
    """The cells that a proposal with these logits would outline: no specks, and no holes."""
    lesion = np.pad(without_specks(logits), 1).view(np.uint8)
    cv2.floodFill(lesion, None, (0, 0), 2)
    return np.asarray(lesion[1:-1, 1:-1] != 2)


def adjusted(logits: np.ndarray, size: Size, threshold: float, margin: float) -> np.ndarray:
    """Logits whose border is at `threshold`, and then `margin` radii farther out.

    A model's card and a reader's style are both applied by this. `size` is the image's.
    """
    logits = logits - np.float32(threshold)
    if not margin:
        return logits
    # A margin would widen the specks into the outline, or the holes out of it.
    solid = np.where(solid_lesion(logits), np.abs(logits), -np.abs(logits))
    return with_margin(solid, margin, size[0] / logits.shape[1] * logits.shape[0] / size[1])
