"""How much the sizes of two outlines of one unchanged lesion differ, and the demo's growth.

    python tests/benchmarks/noise.py DATA [--model NAME]

DATA holds ham10000/repeats/. Its photographs have no scale, so the earlier outline is carried
by `align` before it is measured. Which photograph of a pair came first is unknown, so each pair
counts in both orders. The first two lines printed belong in core/analysis/changes.py.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from alignment import landmarks_of, mask_of, pairs_in

from dermotrace.core import find_ruler, measure, read_image
from dermotrace.core.images import synthetic
from dermotrace.core.images.alignment import matched
from dermotrace.models import Segmenter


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    segmenter = Segmenter.load(arguments.model)
    proposed, by_hand = [], []
    for paths in pairs_in(arguments.data / "ham10000" / "repeats"):
        if not (found := matched(*map(landmarks_of, paths))):
            continue
        proposals = [segmenter.propose_file(path).outline for path in paths]
        for outlines, into in ((proposals, proposed), (list(map(mask_of, paths)), by_hand)):
            if not any(outline.is_empty for outline in outlines):
                into.append(ratios(*outlines, found.matrix))
    print(f"NOISE = {bands(proposed)}\nNOISE_BY_HAND = {bands(by_hand)}")
    demo(segmenter)


if __name__ == "__main__":
    main()
