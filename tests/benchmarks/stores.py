"""How the search for missing work, the hold-out and opening grow with a study, in CPU seconds.

python tests/benchmarks/stores.py [COUNT...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dermotrace.core.images.fingerprint import fingerprint
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study import holdout
from dermotrace.core.study.study import Study


def picture(number):
    """Smooth blotches on skin, so that pictures are alike in the way that lesions are."""
    blotches = np.random.default_rng(number).integers(60, 200, (6, 8, 1)) * [1.2, 0.9, 0.8]
    return cv2.resize(blotches.astype(np.uint8), (64, 48), interpolation=cv2.INTER_CUBIC)


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def measure(folder, count):
    for number in range(count):
        Image.fromarray(picture(number)).save(folder / f"{number}.bmp")
    study = Study(folder, "Ann")
    for name in study.names:
        study.record(study.identify(name), Revision(tool="Brush", state=State.EXCLUDED, draft=""))
    study.save()
    _, opening = timed(lambda: Study(folder, "Ann"))
    for number in range(count):  # half come back as other files of the same picture, half do not
        (folder / f"{number}.bmp").unlink()
        Image.fromarray(picture(number + count * (number % 2))).save(folder / f"new {number}.png")
    study, first = timed(lambda: Study.settled(folder, "Ann"))
    assert len(study.works()) == len(study.missing) == count // 2
    _, again = timed(lambda: Study.settled(folder, "Ann"))
    cases = [holdout.Case(str(n), (str(n // 3),), fingerprint(picture(n))) for n in range(count)]
    (_, held), splitting = timed(lambda: holdout.split(cases))
    assert len(held) >= holdout.MOST
    return opening, first, again, splitting


if __name__ == "__main__":
    print(
        "| Images | Open | Find missing work | The same again | Hold-out |\n|---|---|---|---|---|"
    )
    for count in map(int, sys.argv[1:] or (1000, 10000)):
        with tempfile.TemporaryDirectory() as top:
            os.environ["DERMOTRACE_HOME"] = f"{top}/home"
            (folder := Path(top, "images")).mkdir()
            print(f"| {count:,} |", *(f"{s:.2f} s |" for s in measure(folder, count)), flush=True)
