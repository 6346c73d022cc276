"""Fine-tuning on one clinic's outlines, scored on its other patients.

    python tests/benchmarks/clinics.py DATA [CLINIC ...] [--model NAME] [--outlines 40]

DATA holds pad-ufes-20/ and ham10000/. A reader accepts the masks of the first images, the real
`dermotrace finetune` runs on them, and the model then in use is scored on the clinic's test images.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from dermotrace.core import Outline, Style, compare, read_image, read_mask
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.revising import revise
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter, library

CLINICS = ("pad", "ham", "cast", "fifth-wrong")
"""The last two are HAM10000 with a colour cast, and pad-ufes-20 with a fifth of its masks wrong."""
CHOSEN_ON = 130
"""The fine-tune's settings were chosen on the patients of so many of pad-ufes-20's images."""
CAST = np.array([0.75, 1.0, 1.3])


def shuffled(paths, key):
    return sorted(paths, key=lambda path: (zlib.crc32(key(path).encode()), path.name))


def patient(path):
    return path.stem.split("_")[1]


def files_of(clinic, data, count):
    """The images to learn from, each with its patient, and those to test on."""
    if clinic in ("ham", "cast"):  # this split has one image of each lesion
        files = shuffled((data / "ham10000/val/images").iterdir(), lambda path: path.name)
        return [(path, path.stem) for path in files[:count]], files[count:]
    files = shuffled((data / "pad-ufes-20/images").iterdir(), patient)
    used = {patient(path) for path in files[: max(CHOSEN_ON, count)]}
    test = [path for path in files if patient(path) not in used]
    return [(path, patient(path)) for path in files[:count]], test


def read_pair(path, clinic):
    pixels = read_image(path).pixels
    if clinic == "cast":
        pixels = np.clip(255 * (pixels / 255) ** 1.3 * CAST, 0, 255).astype(np.uint8)
    return pixels, read_mask(path.parents[1] / "masks" / f"{path.stem}_segmentation.png")


def jaccard(proposals, pairs):
    scores = [
        compare(proposal.outline.to_mask(), mask).jaccard
        for proposal, (_, mask) in zip(proposals, pairs, strict=True)
    ]
    return round(float(np.mean(scores)), 3)


def accept(folder, own, clinic, base):
    """Make a study with a subfolder for each patient. Returns the style that it teaches."""
    masks = {}
    for n, (path, whose) in enumerate(own):
        pixels, mask = read_pair(path, clinic)
        name = f"{whose}/{path.stem}.png"
        (folder / whose).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name, compress_level=1)
        if clinic == "fifth-wrong" and n % 5 == 0:
            mask = ~mask if n % 10 else read_pair(own[n - 1][0], clinic)[1]
        masks[name] = mask
    study, style = Study(folder), Style()
    for name, mask in masks.items():
        outline, proposal = Outline.from_mask(mask), base.propose_file(folder / name)
        accepted = Revision(tool="Accept", state=State.ACCEPTED, draft="", saw_proposal=True)
        revise(study, study.identify(name), accepted, Draft(outline), proposal)
        style = style.learn(proposal, outline)
    study.save()
    return style


def finetune(folder):
    command = [sys.executable, "-m", "dermotrace.app.cli", "finetune", folder, "--json"]
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    result = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "adopted": result["adopted"],
        "held out": [result[side] and round(result[side], 3) for side in ("before", "after")],
        "set aside": len(result["set_aside"]),
        "seconds": round(time.monotonic() - start),
        "CPU seconds": round(after.ru_utime - before.ru_utime),
        "peak GB": round(after.ru_maxrss / 2**20, 1),
    }


def run(clinic, options, scratch):
    os.environ["DERMOTRACE_HOME"] = str(scratch / "home")
    if Path(name := options.model).is_file():
        name = library.take_in(Path(name).read_bytes(), library.ADDED, "base").name
    library.use(name)
    base = Segmenter.load()
    own, test = files_of(clinic, options.data, options.outlines)
    style = accept(scratch / "clinic", own, clinic, base)
    result = finetune(scratch / "clinic")
    tuned, pairs = Segmenter.load(), [read_pair(path, clinic) for path in test]
    plain = [base.propose(pixels) for pixels, _ in pairs]
    return result | {
        "test images": len(pairs),
        "before": jaccard(plain, pairs),
        "with the style": jaccard(map(style.apply, plain), pairs),
        "fine-tuned": jaccard((tuned.propose(pixels) for pixels, _ in pairs), pairs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("clinics", nargs="*", default=["pad"], help=", ".join(CLINICS))
    parser.add_argument("--model", default=library.DEFAULT, help="a bundled model, or a file")
    parser.add_argument("--outlines", type=int, default=40)
    options = parser.parse_args()
    for clinic in options.clinics:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps({"clinic": clinic} | run(clinic, options, Path(scratch))), flush=True)


if __name__ == "__main__":
    main()
