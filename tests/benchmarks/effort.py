"""Border points that a simulated reader needs to reach a physician's mask, in one sitting.

    python tests/benchmarks/effort.py SPLIT [--every 6] [--model NAME] [--readers plain wider]

The reader starts from the proposal. Each gesture is one click on the true border: of its pixels
that touch the largest wrong region, the one farthest from the outline. The editor gets only the
point. An image that has not got there after 20 clicks counts 20. The reader then accepts the
outline as it stands, and the style learns from that outline, never from the mask. A click so far
off that the window asks for it again counts twice.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

from dermotrace.core import Outline, Style, read_mask
from dermotrace.core.editing import border_points, gestures
from dermotrace.core.editing.draft import Draft

GOALS, MOST = (0.90, 0.95), 20
MARGINS = {"plain": 0.0, "wider": 0.3, "tighter": -0.2}
"""How far outside the physician's mask each reader draws, in radii of the lesion."""
WARM_UP = 4
SCREEN = 800
"""Screen pixels across the picture."""


def border_of(mask):
    return mask & ~cv2.erode(
        mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=0
    ).view(bool)


def next_click(mask, truth):
    """A wrong region that the true border does not touch is passed over for the next largest."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        (mask ^ truth).view(np.uint8), connectivity=4
    )
    away = cv2.distanceTransform(
        (~border_of(mask)).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )
    border = touching = border_of(truth)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA]):
        touching = border & cv2.dilate((labels == label).view(np.uint8), np.ones((3, 3))).view(bool)
        if touching.any():
            break
    row, column = np.unravel_index(
        np.where(touching if touching.any() else border, away, -1).argmax(), mask.shape
    )
    return np.array([column + 0.5, row + 0.5])


def as_drawn(mask, margin):
    """The mask with an even margin. Where the picture's edge cuts the lesion off, it still does."""
    if not margin:
        return mask
    reach = abs(margin) * Outline.from_mask(mask).radius
    side = ~mask if margin > 0 else mask
    away = cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return away <= reach if margin > 0 else away > reach


def correct(proposal, truth, miss, rng):
    """Dice before any click and after each, and the outline that the reader ends with."""
    draft, curve, diameter = Draft(proposal.outline), [], 2 * np.sqrt(truth.sum() / np.pi)
    while True:
        mask = draft.outline.to_mask()
        curve.append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))
        if curve[-1] >= max(GOALS) or len(curve) > MOST:
            return curve, draft.outline
        angle = rng.uniform(0, 2 * np.pi)
        point = next_click(mask, truth) + miss * diameter * np.array([np.cos(angle), np.sin(angle)])
        if gestures.may_be_a_slip(draft.outline, tuple(point), max(truth.shape) / SCREEN):
            curve.append(curve[-1])
        draft = border_points.click(draft, tuple(point), proposal.guide)


def sitting(cases, margin=0.0, miss=0.0, learns=True):
    """Each image's Dice curve, and the style at the end."""
    style, curves, rng = Style(), [], np.random.default_rng(0)
    for proposal, mask in cases:
        shown = style.apply(proposal)
        curve, accepted = correct(shown, as_drawn(mask, margin), miss, rng)
        curves.append(curve)
        if learns:
            style = style.learn(shown, accepted)
    return curves, style


def summary(curves, style):
    result = {"images": len(curves)}
    for goal in GOALS:
        clicks = [next((n for n, d in enumerate(c[:MOST]) if d >= goal), MOST) for c in curves]
        result[f"to {goal:.2f}"] = round(float(np.mean(clicks)), 2)
        result[f"to {goal:.2f}, from the fifth"] = round(float(np.mean(clicks[WARM_UP:])), 2)
        result[f"never {goal:.2f}"] = sum(bool(max(curve) < goal) for curve in curves)
    return result | {"threshold": style.threshold, "margin": style.margin}


def main():
    from dermotrace.models import Segmenter

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path, help="a folder with images/ and masks/")
    parser.add_argument("--every", type=int, default=6)
    parser.add_argument("--model", help="a name or a file; the model in use by default")
    parser.add_argument("--readers", nargs="+", choices=MARGINS, default=["plain"])
    parser.add_argument(
        "--miss", type=float, default=0.0, help="each click's, as a share of the lesion's diameter"
    )
    parser.add_argument("--without-style", action="store_true", help="also with the style off")
    options = parser.parse_args()
    segmenter = Segmenter.load(options.model)
    images, masks = (
        sorted((options.split / d).iterdir())[:: options.every] for d in ("images", "masks")
    )
    cases = [(segmenter.propose_file(i), read_mask(m)) for i, m in zip(images, masks, strict=True)]
    for reader in options.readers:
        for learns in (True, False) if options.without_style else (True,):
            figures = summary(*sitting(cases, MARGINS[reader], options.miss, learns))
            print(json.dumps({"reader": reader, "style": learns} | figures), flush=True)


if __name__ == "__main__":
    main()
