"""Finding by its colour the spot that a reader's clicks mean, where bending would not reach it."""

import cv2
import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.editing.distance_field import Grid, Guide
from dermotrace.core.editing.pigment import colours
from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, Point, filled, polygons

SIDE = 192
CONTRAST = 10
"""Lab units by which a spot must differ from the skin to count as a lesion."""
WELL_INSIDE = 0.4
"""A click counts as on a lesion, not at its border, this share of its radius in."""
AT_EDGE = 0.12
"""Points with more than this share of skin around them are at a lobe or a tip, not round a spot."""


def blob_at(outline: Outline, point: Point, guide: Guide) -> Geometry | None:
    """The spot that was clicked well inside of, if it stands apart from the outline."""
    if guide.pixels is None or outline.distance(point) < 0.6 * outline.radius:
        return None
    if outline.shape.contains(shapely.Point(point)):
        return None
    contrast = _contrast(guide.pixels)
    here = _value(contrast, outline, point)
    if here < CONTRAST or (blob := _region(contrast - here / 2, outline, point)) is None:
        return None
    apart = not blob.dwithin(outline.shape, 0.1 * outline.radius)
    framed = blob.intersection(shapely.box(0, 0, *outline.size).exterior).length > 0.2 * blob.length
    radius = np.sqrt(blob.area / np.pi)
    inside = blob.boundary.distance(shapely.Point(point)) > WELL_INSIDE * radius
    return blob if apart and inside and not framed and radius > 0.2 * outline.radius else None


def seed_through(outline: Outline, point: Point, guide: Guide) -> Outline:
    """A first shape for a border point to bend: the likeliest lesion nearby, or else a disc."""
    width, height = outline.size
    evidence = guide.logits
    if evidence is None and guide.pixels is not None:
        evidence = _contrast(guide.pixels)
    if evidence is not None:
        rows, columns = evidence.shape
        y, x = np.ogrid[:rows, :columns]
        away = np.hypot(
            (x + 0.5) * width / columns - point[0], (y + 0.5) * height / rows - point[1]
        )
        above = evidence - np.median(evidence)
        row, column = np.unravel_index((above * np.exp(-4 * away / width)).argmax(), above.shape)
        peak = (column + 0.5) * width / columns, (row + 0.5) * height / rows
        region = _region(above - 0.6 * above[row, column], outline, peak)
        if region is not None and region.dwithin(shapely.Point(point), 0.3 * width):
            return outline.with_shape(region)
    inwards = np.array([width / 2, height / 2]) - point + 1e-3
    radius = max(0.08 * min(outline.size), 1)
    centre = point + radius * inwards / np.linalg.norm(inwards)
    return outline.with_shape(shapely.Point(centre).buffer(radius))


def ringed_spot(outline: Outline, points: np.ndarray, guide: Guide) -> Outline | None:
    """A disc through N×2 border points that stand all round a small spot in a wrong outline.

    Points round a notch look the same but for the colour that they enclose, which is the skin's.
    Without logits, as in blind reading, no spot is looked for.
    """
    if len(points) < 4 or len(outline.parts) != 1 or guide.logits is None or guide.pixels is None:
        return None
    centre = points.mean(axis=0)
    radius = float(np.linalg.norm(points - centre, axis=1).mean())
    angles = np.sort(np.arctan2(*(points - centre).T))
    widest_gap = np.diff(angles, append=angles[0] + 2 * np.pi).max()
    if radius > 0.45 * outline.radius or widest_gap > 0.8 * np.pi:
        return None
    grid = Grid(np.zeros(2), np.array(outline.size), outline.size, SIDE)
    picture, away = colours(grid, guide.pixels), grid.distances(centre[None])[..., 0] / radius
    rim, outside = (away > 1.2) & (away < 1.8), grid.resample(guide.logits) < 0
    places = away < 0.7, rim, outside
    if not all(place.any() for place in places) or outside[rim].mean() > AT_EDGE:
        return None
    spot, around, skin = (np.median(picture[place], axis=0) for place in places)
    if np.linalg.norm(spot - skin) < np.linalg.norm(around - skin) + 2 * CONTRAST:
        return None
    return outline.with_shape(shapely.Point(centre).buffer(radius))


def _contrast(pixels: np.ndarray) -> np.ndarray:
    """Each place's distance in Lab from the frame's usual colour."""
    scale = SIDE / max(pixels.shape[:2])
    stride = max(int(0.5 / scale), 1)
    size = [max(round(n * scale), 1) for n in pixels.shape[1::-1]]
    small = cv2.resize(pixels[::stride, ::stride], size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(cv2.medianBlur(small, 3).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    skin = np.median(lab[::4, ::4], axis=(0, 1))
    return cv2.GaussianBlur(np.linalg.norm(lab - skin, axis=2), (0, 0), 1.2)


def _cell(frame: np.ndarray, outline: Outline, point: Point) -> tuple[int, int]:
    scaled = np.multiply(point, frame.shape[::-1]) / outline.size
    column, row = np.clip(scaled.astype(int), 0, np.subtract(frame.shape[::-1], 1))
    return row, column


def _value(frame: np.ndarray, outline: Outline, point: Point) -> float:
    return float(frame[_cell(frame, outline, point)])


def _region(field: np.ndarray, outline: Outline, point: Point) -> Geometry | None:
    """The connected place above zero that holds the point, in image pixels."""
    labels = cv2.connectedComponents((field > 0).astype(np.uint8))[1]
    own = labels[_cell(field, outline, point)]
    parts = (
        polygons(raster.level_set(np.where(labels == own, field, -np.abs(field)))) if own else []
    )
    if not parts:
        return None
    scale = np.divide(outline.size, field.shape[::-1])
    return filled(shapely.transform(max(parts, key=shapely.area), lambda p: p * scale).buffer(0))
