"""Border points that a simulated reader needs to reach a physician's mask.

    python tests/benchmarks/effort.py SPLIT [--every 6] [--miss 0.01] [--model NAME]

The reader starts from the proposal. Each gesture is one click on the true border: of its pixels
that touch the largest wrong region, the one farthest from the outline. The editor gets only the
point. An image that has not got there after 20 clicks counts 20.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

from dermotrace.core import read_mask
from dermotrace.core.editing import border_points
from dermotrace.core.editing.draft import Draft
from dermotrace.models import Segmenter

GOALS, MOST = (0.90, 0.95), 20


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


def dice_curve(proposal, truth, miss, rng):
    """Dice before any click, and after each."""
    draft, curve, diameter = Draft(proposal.outline), [], 2 * np.sqrt(truth.sum() / np.pi)
    while True:
        mask = draft.outline.to_mask()
        curve.append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))
        if curve[-1] >= max(GOALS) or len(curve) > MOST:
            return curve
        angle = rng.uniform(0, 2 * np.pi)
        point = next_click(mask, truth) + miss * diameter * np.array([np.cos(angle), np.sin(angle)])
        draft = border_points.click(draft, tuple(point), proposal.guide)


def summary(curves):
    result = {"images": len(curves)}
    for goal in GOALS:
        clicks = [next((n for n, dice in enumerate(c) if dice >= goal), MOST) for c in curves]
        result[f"to {goal:.2f}"] = round(float(np.mean(clicks)), 2)
        result[f"never {goal:.2f}"] = sum(bool(max(curve) < goal) for curve in curves)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path, help="a folder with images/ and masks/")
    parser.add_argument("--every", type=int, default=6)
    parser.add_argument(
        "--miss", type=float, default=0.01, help="as a share of the lesion's diameter"
    )
    parser.add_argument("--model")
    options = parser.parse_args()
    segmenter = Segmenter.load(options.model)
    images, masks = (
        sorted((options.split / d).iterdir())[:: options.every] for d in ("images", "masks")
    )
    cases = [(segmenter.propose_file(i), read_mask(m)) for i, m in zip(images, masks, strict=True)]
    for miss in (0, options.miss):
        rng = np.random.default_rng(0)
        print(
            json.dumps({"miss": miss} | summary([dice_curve(*case, miss, rng) for case in cases]))
        )


if __name__ == "__main__":
    main()
