"""Outlines drawn on a picture, for files and reports."""

import io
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
    picture = Image.fromarray(pixels)
    if side:
        picture.thumbnail((side, side))
    canvas = np.array(picture)
    width = (
        max(round(max(picture.size) / 900), 1) if thin else max(round(max(picture.size) / 450), 2)
    )
    lines = [(outline.border, outline.size, colour) for outline, colour in outlines]
    if margin is not None:
        lines.append((margin, (pixels.shape[1], pixels.shape[0]), MARGIN))
    for line, size, colour in lines:
        scale = np.divide(picture.size, size)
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
    Image.fromarray(pixels).save(data := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
    return data.getvalue()
