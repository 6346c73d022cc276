"""Repeat photographs of a lesion: how well they are aligned, and how much their outlines differ.

    python tests/benchmarks/visits.py align DATA
    python tests/benchmarks/visits.py noise DATA [--model NAME]

DATA holds ham10000/repeats/ and full-size/. Times are of the processor, on one thread.

The repeats have no scale, so `noise` measures the earlier outline at the zoom that `align` finds.
Which photograph of a pair came first is unknown, so each pair counts in both orders. Its first
two lines belong in core/analysis/changes.py. It ends with what is reported of the demo's visits.
"""

import argparse
import csv
import itertools
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from dermotrace.core import Outline, align, compare, find_ruler, measure, read_image, read_mask
from dermotrace.core.images import synthetic
from dermotrace.core.images.alignment import Landmarks, matched
from dermotrace.models import Segmenter

STRANGERS = 3
"""How many other lesions each one is tried against."""


def pairs_in(repeats):
    """The two photographs of each lesion."""
    with (repeats / "metadata.csv").open() as table:
        paths = [repeats / "images" / f"{row['image_id']}.jpg" for row in csv.DictReader(table)]
    return list(zip(paths[::2], paths[1::2], strict=True))


def mask_of(path):
    return Outline.from_mask(read_mask(path.parents[1] / "masks" / f"{path.stem}_segmentation.png"))


def landmarks_of(path):
    return Landmarks.of(read_image(path).pixels)


def alignment(data):
    cv2.setNumThreads(1)
    pairs, dice, wrong, before = pairs_in(data / "ham10000" / "repeats"), [], [], []
    for paths in pairs:
        (first, second), (earlier, later) = map(landmarks_of, paths), map(mask_of, paths)
        if found := matched(first, second):
            dice.append(compare(found.carry(earlier, later.size).to_mask(), later.to_mask()).dice)
        wrong += [bool(matched(other, second)) for other in before[-STRANGERS:]]
        before = [*before[-STRANGERS:], first]
    print(f"Aligned {len(dice)} of {len(pairs)} repeats, at a mean Dice of {np.mean(dice):.3f}")
    print(f"Aligned {sum(wrong)} of {len(wrong)} pairs of different lesions")

    paths = sorted((data / "full-size" / "images").iterdir())
    wrong = [bool(matched(*two)) for two in itertools.combinations(map(landmarks_of, paths), 2)]
    print(f"Aligned {sum(wrong)} of {len(wrong)} full-size pairs, many with the same ruler")
    pixels = read_image(max(paths, key=lambda path: path.stat().st_size)).pixels
    pixels = cv2.resize(pixels, (4240, 2830))
    turned = cv2.warpAffine(pixels, cv2.getRotationMatrix2D((2000, 1400), 30, 1.2), (4240, 2830))
    start = time.process_time()
    assert align(pixels, turned)
    print(f"{1000 * (time.process_time() - start):.0f} ms at 12 MP")


def ratios(earlier, later, matrix):
    """Of area and of the longest diameter."""
    zoom = np.hypot(*matrix[0, :2])
    before, after = measure(earlier, (zoom, zoom)), measure(later)
    return after.area / before.area, after.longest / before.longest


def bands(found):
    both = np.vstack([found, 1 / np.array(found)]) - 1
    area, longest = (f"Band({a:.2f}, {b:.2f})" for a, b in np.quantile(both, [0.025, 0.975], 0).T)
    return f'{{"area": {area}, "longest": {longest}}}  # {len(found)} pairs'


def demo(segmenter):
    with tempfile.TemporaryDirectory() as folder:
        synthetic.write_visits(Path(folder))
        first = {}
        for visit in synthetic.VISITS:
            path = Path(folder, "images", f"{visit.lesion}_{visit.date}.jpg")
            step = 1 / find_ruler(read_image(path).pixels).pitch
            area = measure(segmenter.propose_file(path).outline, (step, step)).area
            change = area / first.setdefault(visit.lesion, area) - 1
            print(f"{path.name}: grown by {visit.area - 1:.0%}, reported as {change:+.1%}")


def noise(data, segmenter):
    proposed, by_hand = [], []
    for paths in pairs_in(data / "ham10000" / "repeats"):
        if not (found := matched(*map(landmarks_of, paths))):
            continue
        proposals = [segmenter.propose_file(path).outline for path in paths]
        for outlines, into in ((proposals, proposed), (list(map(mask_of, paths)), by_hand)):
            if not any(outline.is_empty for outline in outlines):
                into.append(ratios(*outlines, found.matrix))
    print(f"NOISE = {bands(proposed)}\nNOISE_BY_HAND = {bands(by_hand)}")
    demo(segmenter)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["align", "noise"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    if arguments.what == "align":
        alignment(arguments.data)
    else:
        noise(arguments.data, Segmenter.load(arguments.model))


if __name__ == "__main__":
    main()
