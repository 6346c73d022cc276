"""What gets into a dermoscopy image besides skin, drawn in place on H×W×3 uint8 pixels."""

import cv2
import numpy as np
from numpy.random import Generator

from dermotrace.core.picture import Pixels

SUBPIXEL = 4


def add_hair(pixels: Pixels, rng: Generator, count: int) -> None:
    height, width = pixels.shape[:2]
    layer, along = pixels.copy(), np.linspace(0, 1, 24)[:, None]
    shade = rng.uniform(15, 110) if rng.random() < 0.85 else rng.uniform(170, 220)
    for _ in range(count):
        start = rng.uniform(-0.1, 1.1, 2) * (width, height)
        bend, end = start + np.cumsum(rng.normal(0, 0.25 * width, (2, 2)), axis=0)
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        _line(layer, curve, (shade, 0.8 * shade, 0.7 * shade), width * rng.uniform(0.001, 0.005))
    _blend(pixels, layer, rng.uniform(0.4, 0.9))


def add_ruler(pixels: Pixels, rng: Generator, step: float) -> None:
    """Ticks `step` pixels apart, near the top or bottom edge."""
    height, width = pixels.shape[:2]
    angle = rng.normal(0, 0.2)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]])
    start = np.array([rng.uniform(0.15, 0.4) * width, rng.choice([0.14, 0.88]) * height])
    layer = pixels.copy()
    _line(layer, np.array([start, start + 10 * step * along]), (35, 30, 30), width * 0.002)
    for tick in range(11):
        foot = start + tick * step * along
        tip = foot + across * width * (0.015 if tick % 5 else 0.028)
        _line(layer, np.array([foot, tip]), (35, 30, 30), width * 0.002)
    _blend(pixels, layer, rng.uniform(0.5, 0.9))


def add_ink(pixels: Pixels, rng: Generator, lesion: Pixels) -> None:
    """A surgeon's violet marks, which keep off the lesion (a mask in 0..255)."""
    height, width = pixels.shape[:2]
    cover = np.zeros((height, width), np.uint8)
    for _ in range(rng.integers(1, 5)):
        path = rng.random(2) * (width, height) + np.cumsum(rng.normal(0, 0.03 * width, (4, 2)), 0)
        _line(cover, path, (255,), width * rng.uniform(0.015, 0.05))
    soft = cv2.GaussianBlur(cv2.subtract(cover, lesion), (0, 0), 0.006 * width)
    share = soft[..., None] * rng.uniform(0.5, 1.1, (height, width, 1)) / 255
    ink = rng.uniform((0.25, 0.15, 0.55), (0.6, 0.4, 0.9))
    pixels[:] = pixels * (1 - share * (1 - ink))


def add_dark_corners(pixels: Pixels, rng: Generator) -> np.ndarray:
    """The dermatoscope's barrel. Returns how much light is left at each pixel, from 0 to 1."""
    height, width = pixels.shape[:2]
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) + rng.normal(0, 0.03) for n in (height, width))
    radius = np.hypot(x, y[:, None] * height / width)
    light = np.clip((rng.uniform(0.95, 1.25) - radius) / rng.uniform(0.03, 0.25), 0, 1)
    pixels[:] = pixels * (0.04 + 0.96 * light[..., None])
    return light


def _line(pixels: Pixels, points: np.ndarray, colour: tuple[float, ...], width: float) -> None:
    fixed = np.round(points * 2**SUBPIXEL).astype(np.int32)
    cv2.polylines(pixels, [fixed], False, colour, max(round(width), 1), cv2.LINE_AA, SUBPIXEL)


def _blend(pixels: Pixels, layer: Pixels, share: float) -> None:
    cv2.addWeighted(layer, share, pixels, 1 - share, 0, dst=pixels)
