"""Finding the dermatoscope's ruler. What its ticks are worth in millimetres is never guessed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from dermotrace.core.geometry.outline import Point
from dermotrace.core.images.grey import reduced_grey
from dermotrace.core.images.ruler.combs import Comb, find_combs
from dermotrace.core.images.ruler.strokes import find_strokes
from dermotrace.core.picture import Pixels

WORKING_PIXELS = 2_300_000
SMALLEST_SIDE = 200
"""The picture is searched at each halving, for ever thicker ticks, down to this long side."""
FINEST = 2.2
"""Pixels. Ticks that are closer cannot be told apart."""
DIVISIONS = {5: 0.05, 3: 0.3, 2: 0.4}
"""The parts that a step may be divided in, with the share of its ticks' contrast that theirs need.
It is high for halves, which the glow round a sharpened line would otherwise pass for."""
ROWS = 41


class RulerKind(NamedTuple):
    """How a ruler looks, at any size of picture.

    Attributes
    ----------
    long_every
        Every so many ticks is a longer one; 0 if all are alike.
    light
        The ticks are lighter than the skin, as those drawn by a camera's software are.
    length, span
        A tick's length and the picture's diagonal, counted in steps between ticks.
    """

    long_every: float
    light: float
    length: float
    span: float

    def is_like(self, other: "RulerKind | None") -> bool:
        """Whether both look like one instrument's, so that their ticks are worth the same.

        Ticks of another worth are at least twice as close or as far, so a zoom of that much is
        not taken for the same kind.
        """
        return (
            other is not None
            and (self.long_every, self.light) == (other.long_every, other.light)
            and abs(math.log(self.length / other.length)) < math.log(1.5)
            and abs(math.log(self.span / other.span)) < math.log(1.7)
        )


@dataclass(frozen=True)
class Ruler:
    """A ruler's ticks, in image pixels. It is false, and `pitch` is None, if there is no ruler.

    Attributes
    ----------
    pitch
        Pixels between the finest ticks.
    ticks
        N×2×2: the two ends of every tick, in order, with those that hair or ink hides.
    kind
        What tells this instrument's ruler from another's.
    """

    pitch: float | None = None
    ticks: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)), compare=False)
    kind: RulerKind | None = None

    def __bool__(self) -> bool:
        return self.pitch is not None

    @property
    def places(self) -> np.ndarray:
        """N×2: the middle of each tick."""
        return np.asarray(self.ticks.mean(axis=1))

    def zoomed(self, factor: float) -> "Ruler":
        """The same ruler in a copy of the picture that is `factor` times as large."""
        return Ruler(self.pitch and self.pitch * factor, self.ticks * factor, self.kind)

    def snapped(self, point: Point, reach: float) -> tuple[Point, int | None]:
        """The middle and number of the nearest tick. A point away from the ruler stays as it is."""
        if self.pitch:
            distances = np.linalg.norm(self.places - point, axis=1)
            if distances.min() <= reach + math.dist(*self.ticks[0]):
                x, y = self.places[distances.argmin()].tolist()
                return (x, y), int(distances.argmin())
        return point, None


def find_ruler(pixels: Pixels) -> Ruler:
    """Find a ruler's ticks, at any angle.

    Parameters
    ----------
    pixels
        The picture, height × width × 3 (RGB) or height × width, as uint8.

    Returns
    -------
    Ruler
        Its `pitch` is the pixels between the finest ticks, or None if there is no ruler.

    Examples
    --------
    >>> ruler = find_ruler(read_image("mole.jpg").pixels)
    >>> millimetres_per_pixel = 0.1 / ruler.pitch  # if this instrument's ticks are 0.1 mm apart
    """
    grey, shrink = reduced_grey(pixels, WORKING_PIXELS)
    if min(grey.shape) < 16:
        return Ruler()
    found: list[tuple[float, Comb, float, bool]] = []
    level, factor = grey, 1.0
    if grey.size * 3 <= WORKING_PIXELS:  # small pictures have ticks of only a few pixels
        level, factor = cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), 0.5
    while max(level.shape) >= SMALLEST_SIDE and min(level.shape) >= 8:
        for strokes, light in zip(find_strokes(level), (False, True), strict=True):
            for comb in find_combs(strokes):
                # The gaps between dark ticks are a row of light ones, but a fainter row.
                weight = comb.evidence * np.median(comb.ticks.strength) * (0.4 if light else 1)
                found.append((float(weight), comb, factor, light))
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        factor *= 2
    if not found:
        return Ruler()
    _, comb, factor, light = max(found, key=lambda entry: entry[0])
    return _measured(pixels, comb, factor * shrink, light)


def _measured(pixels: Pixels, comb: Comb, factor: float, light: bool) -> Ruler:
    """Reads the row again in the full picture, where finer ticks may show between its own."""
    places = (comb.places() + 0.5) * factor
    length, sideways = float(np.median(comb.ticks.length) + 2) * factor, comb.axes[1]
    offsets = np.linspace(-1.2, 1.2, ROWS) * length

    def contrast(places: np.ndarray) -> np.ndarray:
        return _contrast(pixels, places, offsets[:, None] * sideways, light)

    while (finer := _divided(places, contrast)) is not None:
        places = finer
    profile = contrast(places)
    usual = np.median(profile, axis=1)
    rows = np.flatnonzero(usual > usual.max() / 2) if usual.max() > 0 else np.arange(ROWS)
    ticks = places[:, None] + offsets[rows[[0, -1]], None] * sideways
    pitch = float(np.median(np.linalg.norm(np.diff(places, axis=0), axis=1)))
    span = math.hypot(*pixels.shape[:2]) / pitch
    slender = max(math.dist(*ticks[0]), 1) / pitch
    return Ruler(pitch, ticks, RulerKind(_long_every(profile, usual), light, slender, span))


def _divided(places: np.ndarray, contrast: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
    """The places of finer ticks, if most steps show them, all at one height."""
    count, main = len(places), np.median(contrast(places), axis=1).max()
    for parts, share in DIVISIONS.items():
        if math.dist(places[0], places[1]) / parts < FINEST:
            continue
        numbers = np.arange((count - 1) * parts + 1) / parts
        finer = np.column_stack([np.interp(numbers, range(count), axis) for axis in places.T])
        new = contrast(finer)[:, :-1].reshape(ROWS, -1, parts)[..., 1:]
        steady = (new > 0).mean(axis=(1, 2)) >= 0.8
        if (steady & (np.median(new, axis=1).min(axis=1) > max(share * main, 1))).any():
            return finer
    return None


def _contrast(pixels: Pixels, places: np.ndarray, offsets: np.ndarray, light: bool) -> np.ndarray:
    """Offsets × places: how much darker, or lighter, each place is than midway to the next."""
    step = (places[-1] - places[0]) / (len(places) - 1)
    samples = int(np.clip(np.hypot(*step) * 0.2, 1, 25)) | 1
    near = (np.arange(samples) - samples // 2) / samples * 0.2

    def darkest(shift: float) -> np.ndarray:
        points = offsets[:, None, None] + places[:, None] + (shift + near)[:, None] * step - 0.5
        grid = points.reshape(len(offsets), -1, 2).astype(np.float32)
        strip = cv2.remap(pixels, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        grey = cv2.blur(np.atleast_3d(strip).mean(axis=2, dtype=np.float32), (1, 3))
        grey = -grey if light else grey
        return np.asarray(grey.reshape(len(offsets), -1, samples).min(axis=2))

    return np.asarray((darkest(-0.5) + darkest(0.5)) / 2 - darkest(0))


def _long_every(profile: np.ndarray, usual: np.ndarray) -> int:
    """The shortest period at which ticks reach on beyond the others' ends."""
    beyond = profile[usual < usual.max() / 4]
    for every in (2, 5, 10):
        if profile.shape[1] > 2 * every - 1 and beyond.size:
            heights = np.array(
                [np.quantile(beyond[:, n::every], 0.3, axis=1) for n in range(every)]
            )
            if (heights > usual.max() / 2).sum(axis=1).max() >= 2:
                return every
    return 0
