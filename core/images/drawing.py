"""Outlines drawn on a picture, for files and reports."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely
from PIL import Image

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Pixels

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
OUTLINE, REFERENCE, PROPOSAL = "#56E0FF", "#F0E442", "#FFFFFF"
READERS = ("#E69F00", "#00C592", "#CC79A7", "#D55E00", "#0072B2")
MARGIN, TICKS, GHOST = "#FFFFFF", "#00C592", "#E69F00"
SUBPIXEL = 3


def drawn(
    pixels: Pixels,
    outlines: Iterable[tuple[Outline, str]],
    side: int | None = None,
    *,
    thin: bool = False,
    margin: shapely.Geometry | None = None,
) -> Pixels:
    """A copy, reduced to `side` if given, with each outline in its colour on a dark halo.

    `margin` is a further line, in the pixels' coordinates, which may leave the picture.
    """
    canvas = _reduced(pixels, side) if side else pixels.copy()
    longest = max(canvas.shape[:2])
    width = max(round(longest / 900), 1) if thin else max(round(longest / 450), 2)
    lines = [(outline.border, outline.size, colour) for outline, colour in outlines]
    if margin is not None:
        lines.append((margin, (pixels.shape[1], pixels.shape[0]), MARGIN))
    for line, size, colour in lines:
        scale = np.divide(canvas.shape[1::-1], size)
        rings = [
            np.round((shapely.get_coordinates(ring) * scale - 0.5) * 2**SUBPIXEL).astype(np.int32)
            for ring in shapely.get_parts(line)
        ]
        for shade, thickness in (
            ((20, 20, 20), max(width * 3 // 2, width + 1)),
            (tuple(bytes.fromhex(colour[1:])), width),
        ):
            cv2.polylines(canvas, rings, True, shade, thickness, cv2.LINE_AA, SUBPIXEL)
    return canvas


def jpeg(pixels: Pixels, quality: int = 88) -> bytes:
    """With no metadata, and with full colour resolution, which thin lines need."""
    full_colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    options = cv2.IMWRITE_JPEG_QUALITY, quality, *full_colour
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _reduced(pixels: Pixels, side: int) -> Pixels:
    picture = Image.fromarray(pixels)
    picture.thumbnail((side, side))
    return np.array(picture)
