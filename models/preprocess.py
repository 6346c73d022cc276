"""From pixels to a network's input, and from its answers to one map of logits."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from dermotrace.core.geometry.framing import Frame
from dermotrace.core.picture import Pixels
from dermotrace.models.card import Card

Logits = NDArray[np.float32]
Run = Callable[[Pixels], Logits]
"""A network at work: N×H×W×3 views to N×H×W logits."""

WORKING_SIDE = 512
MAP_SCALE = 2
WHITE = 245
WIDE_FIELD, CONVEX = 0.85, 0.98
"""A field spans this share of the picture's width or height, and fills this much of its hull."""
CLOSEST = 0.35
"""The least side of the closer look, as a share of the picture."""


def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    shrinking = width < pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def working_copy(pixels: Pixels, side: int = WORKING_SIDE) -> Pixels:
    """The picture as networks see it, with its long side at most `side`. Views are cut from it."""
    if (scale := side / max(pixels.shape[:2])) < 1:
        pixels = resized(pixels, *(max(round(n * scale), 1) for n in pixels.shape[:2]))
    return _with_black_ground(pixels)


def _with_black_ground(pixels: Pixels) -> Pixels:
    """Blacken the white ground on which some programs put the dermatoscope's round field.

    Networks know dark corners, but take a whole field on white for lesion.
    Overexposed skin is told from such a ground by what it leaves, which is no wide, convex field.
    """
    corners = [0, 0, -1, -1], [0, -1, 0, -1]
    if (pixels[corners].min(axis=1) >= WHITE).sum() < 4:
        return pixels
    _, patches = cv2.connectedComponents((pixels.min(axis=2) >= WHITE).view(np.uint8))
    field = (~np.isin(patches, patches[corners])).view(np.uint8)
    if not (rims := cv2.findContours(field, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]):
        return pixels
    rim = max(rims, key=cv2.contourArea)
    wide = (np.divide(cv2.boundingRect(rim)[2:], field.shape[::-1]) > WIDE_FIELD).any()
    if not wide or cv2.contourArea(rim) < CONVEX * cv2.contourArea(cv2.convexHull(rim)):
        return pixels
    inside = cv2.erode(field, np.ones((5, 5), np.uint8))  # without the blurred rim
    return np.asarray(pixels * inside[..., None])


def landscape(pixels: np.ndarray) -> np.ndarray:
    """Networks see landscape frames. A lesion has no up or down, so a portrait is transposed."""
    return cv2.transpose(pixels) if pixels.shape[0] > pixels.shape[1] else pixels


def logit_map(run: Run, pixels: Pixels, card: Card) -> Logits:
    """Lesion logits over a working copy, on a grid twice as fine as the network's input."""
    frame = landscape(pixels)
    height, width = (MAP_SCALE * side for side in card.size)
    logits = resized(_look(run, frame, card), height, width)
    if card.zoom:
        _look_closer(run, frame, logits, card)
    return logits.T.copy() if pixels.shape[0] > pixels.shape[1] else logits


def _look_closer(run: Run, frame: Pixels, logits: Logits, card: Card) -> None:
    """Blend a second look, framed on the lesion, into `logits`."""
    box = Frame.around_mask(logits > card.threshold, card.context, CLOSEST)
    if box.side <= card.widest:
        first, view = logits[box.slices(logits.shape)], frame[box.slices(frame.shape)]
        closer = resized(_look(run, view, card, mirrored=True), *first.shape)
        first += 0.5 * (_feather(first.shape) if box.side < 1 else 1) * (closer - first)


def _look(run: Run, frame: Pixels, card: Card, mirrored: bool = False) -> Logits:
    view = resized(frame, *card.size)
    turns: list[tuple[int, ...]] = [(0,), (1,)] if mirrored else [(), (0, 1)]
    turns = turns if card.flips else turns[:1]
    answers = run(np.stack([np.flip(view, axes) for axes in turns]))
    return np.mean([np.flip(a, axes) for a, axes in zip(answers, turns, strict=True)], axis=0)


def _feather(shape: tuple[int, ...]) -> np.ndarray:
    """1 inside, falling to 0 at the edge, so that the closer look leaves no seam."""
    rows, columns = (np.clip((1 - np.abs(np.linspace(-1, 1, n))) * 5, 0, 1) for n in shape)
    return np.outer(rows, columns).astype(np.float32)
