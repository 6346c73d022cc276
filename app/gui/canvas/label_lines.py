"""The lines of labels. They may be thousands of patches, which OpenCV draws far quicker than Qt."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from PySide6.QtGui import QImage

from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.core.geometry.outline import Outline

SUBPIXEL = 3
SHADOW = (15, 15, 15, 255)
CROWDED_FROM = 1500
"""With more vertices than this in view, lines have no halo or shadow, and are not antialiased."""
SIMPLIFY_FROM = 1500
DENSE_FROM = 1.5
"""On a screen with this pixel ratio, a line of one pixel can hardly be seen."""


class Rings:
    """An outline's rings at one level of detail, with the arrays that they are drawn from."""

    def __init__(self, outline: Outline, tolerance: float) -> None:
        rings = shapely.get_rings(shapely.get_parts(outline.shape))
        if tolerance:
            lines, index = shapely.get_coordinates(rings, return_index=True)
            rings = shapely.simplify(
                shapely.linestrings(lines, indices=index), tolerance, preserve_topology=False
            )
        self._boxes = shapely.bounds(rings)
        self._points = shapely.get_coordinates(rings)
        self._counts = shapely.get_num_coordinates(rings)
        self._placed = np.empty(self._points.shape, np.int32)
        self._each = np.split(self._placed, np.cumsum(self._counts)[:-1])

    def in_view(self, view: Viewport, ratio: float, image: QImage) -> tuple[list[np.ndarray], int]:
        """The rings that touch the canvas, in its subpixels, and how many vertices they have."""
        scale, corner = view.scale * ratio, np.multiply((view.x, view.y), ratio)
        low, high = self._boxes[:, :2] * scale + corner, self._boxes[:, 2:] * scale + corner
        seen = ((high >= 0) & (low <= (image.width(), image.height()))).all(axis=1)
        placed = self._points * (scale * 2**SUBPIXEL)
        for axis in (0, 1):
            placed[:, axis] += (corner[axis] - 0.5) * 2**SUBPIXEL
        self._placed[:] = placed
        return [self._each[i] for i in np.flatnonzero(seen).tolist()], int(self._counts[seen].sum())


class LabelLines:
    """Draws outlines straight into the canvas's image. It keeps the rings of those last drawn."""

    def __init__(self) -> None:
        self._kept: dict[bool, dict[int, tuple[Outline, dict[int, Rings]]]] = {True: {}, False: {}}

    def draw(
        self, image: QImage, view: Viewport, lines: Sequence[tuple[Outline, str]], *, bold: bool
    ) -> None:
        """Each outline in its colour: `bold` on a halo, or else thin, with a shadow."""
        ratio, before = image.devicePixelRatio(), self._kept[bold]
        kept = {id(outline): before.get(id(outline), (outline, {})) for outline, _ in lines}
        self._kept[bold], level = kept, math.floor(math.log2(0.9 / (view.scale * ratio)))
        seen = [
            (*_rings(outline, kept[id(outline)][1], level).in_view(view, ratio, image), colour)
            for outline, colour in lines
            if not outline.is_empty
        ]
        if not seen:
            return
        pixels = np.frombuffer(image.bits(), np.uint8).reshape(image.height(), image.width(), 4)
        is_crowded = sum(count for _, count, _ in seen) > CROWDED_FROM
        inked, shadowed = [pixels], pixels[1:, 1:]
        if ratio >= DENSE_FROM:
            inked, shadowed = [pixels, pixels[1:], pixels[:, 1:]], pixels[2:, 2:]
        for rings, _, colour in seen:
            ink = (*bytes.fromhex(colour[1:])[::-1], 255)
            if is_crowded:
                width = round(2 * ratio) if bold else 1
                cv2.polylines(pixels, rings, False, ink, width, cv2.LINE_8, SUBPIXEL)
            elif bold:
                halo = round(3 * ratio)
                cv2.polylines(pixels, rings, False, SHADOW, halo, cv2.LINE_8, SUBPIXEL)
                # Thin lines side by side, as a thick smooth one takes several times as long.
                for target in (*inked, pixels[1:, 1:]):
                    cv2.polylines(target, rings, False, ink, 1, cv2.LINE_AA, SUBPIXEL)
            else:
                cv2.polylines(shadowed, rings, False, SHADOW, 1, cv2.LINE_AA, SUBPIXEL)
                for target in inked:
                    cv2.polylines(target, rings, False, ink, 1, cv2.LINE_AA, SUBPIXEL)


def _rings(outline: Outline, levels: dict[int, Rings], level: int) -> Rings:
    if level not in levels:
        detailed = shapely.get_num_coordinates(outline.shape) > SIMPLIFY_FROM
        levels[level] = Rings(outline, 2.0**level if detailed else 0)
    return levels[level]
