"""How well `align` lays repeat photographs of a lesion on each other, and on no other lesion.

    python tests/benchmarks/alignment.py DATA

DATA holds ham10000/repeats/ and full-size/. Times are of the processor, on one thread.
"""

import argparse
import csv
import itertools
import time
from pathlib import Path

import cv2
import numpy as np

from dermotrace.core import Outline, compare, read_image, read_mask
from dermotrace.core.images.alignment import Landmarks, align, matched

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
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


if __name__ == "__main__":
    main()
