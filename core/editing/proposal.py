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
from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, Point, filled
from dermotrace.core.picture import Pixels, Size

UNSURE = 1.5
"""Logits within this of the border are where the model is unsure."""
SPECK = 0.6
"""A part with less than this share of the strongest part's evidence is dropped."""
NEEDS_A_LOOK = 0.8


@dataclass(frozen=True, eq=False)
class Proposal:
    """`logits` cover the frame on a small grid and are zero at the border. `model` is a hash."""

    logits: np.ndarray
    size: Size
    model: str = ""
    pixels: Pixels | None = None

    @cached_property
    def outline(self) -> Outline:
        """Without specks or holes. It is empty if the model sees no lesion."""
        cleaned = np.where(self._lesion, self.logits, -np.abs(self.logits))
        outline = self._traced(cleaned)
        return outline.with_shape(filled(outline.shape))

    @cached_property
    def confidence(self) -> float:
        """From 0 to 1: the area that is surely lesion over the area that may be."""
        sure = np.count_nonzero(self._lesion & (self.logits > UNSURE))
        return int(sure) / max(int(np.count_nonzero(self.logits > -UNSURE)), 1)

    @cached_property
    def unsure(self) -> Outline:
        """The band in which the border could as well lie."""
        wide, narrow = (self._traced(self.logits + shift) for shift in (UNSURE, -UNSURE))
        return wide.with_shape(wide.shape - narrow.shape)

    @property
    def guide(self) -> Guide:
        return Guide(self.pixels, self.logits)

    def through(self, points: Iterable[Point]) -> Outline:
        """The outline bent through border points (x, y), as if they were clicked in turn."""
        return border_points.through(Draft(self.outline), points, self.guide).outline

    @cached_property
    def _lesion(self) -> np.ndarray:
        labels = cv2.connectedComponents((self.logits > 0).astype(np.uint8))[1]
        evidence = np.bincount(labels.ravel(), np.maximum(self.logits, 0).ravel())
        return (evidence > SPECK * evidence.max())[labels]

    def _traced(self, field: np.ndarray) -> Outline:
        scale = np.divide(self.size, field.shape[::-1])
        shape = shapely.transform(raster.level_set(field), lambda points: points * scale)
        return Outline.empty(self.size).with_shape(shape)
