"""How well `find_ruler` reads real photographs.

    python tests/benchmarks/rulers.py DATA

DATA holds rulers/ (with rulers.csv), full-size/, dicom/ and pad-ufes-20/. Which photographs show a
ruler is model-labelled, from a contact sheet. Times are of the processor, on one thread.
"""

import argparse
import csv
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dermotrace.core import find_ruler, read_image

WITH_RULER = {12126, 12191, 12222, 12335, 12660, 12956, 13127, 13491, 14055, 14217}


def variants(pixels):
    """The picture turned or resized, each with its zoom."""
    yield np.ascontiguousarray(np.rot90(pixels)), 1
    yield np.asarray(Image.fromarray(pixels).rotate(37, Image.BILINEAR, expand=True)), 1
    for zoom in (0.6, 1024 / max(pixels.shape)):
        yield cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), zoom


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    with (data / "rulers" / "rulers.csv").open() as table:
        marked = {row["image"]: float(row["pixels_per_mm"]) for row in csv.DictReader(table)}
    full_size = sorted((data / "full-size" / "images").iterdir())
    ruled = [data / "rulers" / name for name in marked]
    ruled += [path for path in full_size if int(path.stem[5:]) in WITH_RULER]
    found, drift, seconds = 0, [], []
    for path in ruled:
        pixels, start = read_image(path).pixels, time.process_time()
        pitch = find_ruler(pixels).pitch
        if 11e6 < pixels.size / 3 < 13e6:
            seconds.append(time.process_time() - start)
        if not pitch:
            continue
        found += 1
        drift += [(find_ruler(p).pitch or 0) / zoom / pitch - 1 for p, zoom in variants(pixels)]
        if per_mm := marked.get(path.name):
            ticks = min((1, 2, 5, 10), key=lambda n: abs(n * pitch - per_mm))
            print(
                f"{path.name}: {ticks} × {pitch:.2f} px, {ticks * pitch / per_mm - 1:+.1%} on csv"
            )
    print(f"Found {found} of {len(ruled)}, in {1000 * np.mean(seconds):.0f} ms at 12 MP")
    print(f"Turned or resized, the pitch moves by at most {np.abs(drift).max():.1%}")
    plain = [path for path in full_size if path not in ruled] + sorted((data / "dicom").iterdir())
    phone = sorted((data / "pad-ufes-20" / "images").iterdir())
    for name, paths in (("full-size pictures", plain), ("phone pictures", phone)):
        wrong = [path.name for path in paths if find_ruler(read_image(path).pixels)]
        print(f"A ruler in {len(wrong)} of {len(paths)} {name} that have none", *wrong)


if __name__ == "__main__":
    main()
