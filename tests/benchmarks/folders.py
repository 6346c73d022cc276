"""How listing, pairing and refusing bad masks scale: `python tests/benchmarks/folders.py`.

Times are the process's CPU time, the least of three runs. Exits with 1 if a limit is passed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from dermotrace.core.formats.importing.plan import Plan
from dermotrace.core.images.listing import scan
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.study.study import Study

COUNTS = 1000, 10000
MOST_GROWTH, MOST_SECONDS = 20, 2
LAYOUTS = {
    "repeated names": ("case{}/image.jpg", "case{}/image_mask.png"),
    "repeated names, masks apart": ("case{}/image.jpg", "D:/work/case{}/image.png"),
    "renamed by Roboflow": ("mole {}.jpg", "train/mole-{}_jpg.rf." + "0f" * 16 + ".png"),
}


def seconds(job):
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def pairing(image, mask, count):
    images = [image.format(n) for n in range(count)]
    masks = {mask.format(n): n for n in range(count)}

    def pair():
        pairs = Pairing(images, masks)
        assert [pairs.mask_for(name) for name in images] == list(range(count))

    return seconds(pair)


def listing(folder, pattern):
    for number in range(COUNTS[-1]):
        (path := folder / pattern.format(number)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return seconds(lambda: scan(folder))


def refusals(folder):
    for name in ("images", "checkerboard", "junk RLE", "nested"):
        (folder / name).mkdir(parents=True)
    Image.new("RGB", (600, 450), "tan").save(folder / "images" / "a.jpg")
    Image.fromarray(np.indices((450, 600)).sum(0) % 2 > 0).save(folder / "checkerboard" / "a.png")
    annotation = {"image_id": 1, "segmentation": {"counts": "1" * 10**6}}
    document = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [annotation]}
    (folder / "junk RLE" / "a.json").write_text(json.dumps(document))
    levels = [folder / "nested" / ("d/" * depth) for depth in range(1, 1201)]
    for level in levels:
        level.mkdir()
    study = Study(folder / "images", "benchmark")

    def refuse(name):
        assert Plan.read(study, folder / name).problems

    times = {n: seconds(lambda n=n: refuse(n)) for n in ("checkerboard", "junk RLE", "nested")}
    for level in reversed(levels):  # shutil would recurse too deeply
        level.rmdir()
    return times


def main():
    passed = True
    for name, patterns in LAYOUTS.items():
        few, many = (pairing(*patterns, count) for count in COUNTS)
        print(f"Pairing, {name}: {few * 1000:.0f} ms for 1,000, {many * 1000:.0f} ms for 10,000")
        passed &= many < MOST_GROWTH * few
    with tempfile.TemporaryDirectory() as scratch:
        for number, pattern in enumerate(("ISIC_{:07d}.jpg", "mole {}.jpg", "case{}/image.jpg")):
            taken = listing(Path(scratch, str(number)), pattern)
            print(f"Listing 10,000 of {pattern}: {taken * 1000:.0f} ms")
        for name, taken in refusals(Path(scratch, "bad")).items():
            print(f"Refusing, {name}: {taken * 1000:.0f} ms")
            passed &= taken < MOST_SECONDS
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
