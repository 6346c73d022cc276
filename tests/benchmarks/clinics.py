"""Fine-tuning on simulated clinics.

    python tests/benchmarks/clinics.py VAL_SPLIT [SCENARIO ...]

Each clinic is the split with other masks or other colours. A reader accepts 40 outlines, the
real `dermotrace finetune` runs on them, and the model then in use is scored on the other images.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from dermotrace.core import Outline, compare, read_image, read_mask
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.revising import revise
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter
from dermotrace.models.training.samples import Sample, pack
from dermotrace.models.training.validation import best_threshold
from dermotrace.models.tuning.calibration import calibrated

ACCEPTED = 40
MARGINS = {"wider": 0.25, "tighter": -0.2}
"""As a share of the lesion's radius."""
CAST = np.array([0.75, 1.0, 1.3])
SCENARIOS = ("wider", "tighter", "cast", "fifth-wrong", "shuffled", "half-unchanged", "400")


def in_clinic(pixels, mask, clinic):
    if clinic == "cast":
        return np.clip(255 * (pixels / 255) ** 1.3 * CAST, 0, 255).astype(np.uint8), mask
    outline = Outline.from_mask(mask)
    return pixels, outline.with_shape(
        outline.shape.simplify(0.7).buffer(MARGINS[clinic] * outline.radius)
    ).to_mask()


def jaccard(model, pairs):
    return float(
        np.mean(
            [
                compare(model.propose(pixels).outline.to_mask(), mask).jaccard
                for pixels, mask in pairs
            ]
        )
    )


def outlines_for(scenario, pairs, base):
    """What the reader accepts on each image."""
    masks = [mask for _, mask in pairs]
    if scenario == "shuffled":
        masks = masks[1:] + masks[:1]
    if scenario == "fifth-wrong":
        masks = [(~m if n % 10 else masks[n + 1]) if n % 5 == 0 else m for n, m in enumerate(masks)]
    outlines = [Outline.from_mask(mask) for mask in masks]
    if scenario == "half-unchanged":  # the half on which the proposal was closest
        for n in np.argsort([jaccard(base, [pair]) for pair in pairs])[len(pairs) // 2 :]:
            outlines[n] = base.propose(pairs[n][0]).outline
    return outlines


def finetune(folder, pairs, outlines, base):
    folder.mkdir()
    for n, (pixels, _) in enumerate(pairs):
        Image.fromarray(pixels).save(folder / f"{n}.png", compress_level=1)
    study = Study(folder)
    for name, outline in zip(study.names, outlines, strict=True):
        accepted = Revision(tool="Accept", state=State.ACCEPTED, draft="", saw_proposal=True)
        revise(
            study, study.identify(name), accepted, Draft(outline), base.propose_file(folder / name)
        )
    study.save()
    start = time.monotonic()
    output = subprocess.check_output(
        [sys.executable, "-m", "dermotrace.app.cli", "finetune", folder, "--json"],
        stderr=subprocess.DEVNULL,
    )
    result = json.loads(output)
    return {
        "adopted": result["adopted"],
        "held out": [result[side] and round(result[side], 3) for side in ("before", "after")],
        "set aside": len(result["set_aside"]),
        "seconds": round(time.monotonic() - start),
        "peak GB": round(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20, 1),
    }


def read_pairs(split, count=None):
    files = zip(*(sorted((split / d).iterdir())[:count] for d in ("images", "masks")), strict=True)
    return [(read_image(image).pixels, read_mask(mask)) for image, mask in files]


def run(scenario, split, scratch):
    os.environ["DERMOTRACE_HOME"] = str(scratch / "home")
    base, plain = Segmenter.load(), read_pairs(split)
    plain = [plain[n] for n in np.random.default_rng(0).permutation(len(plain))]
    clinic = scenario if scenario in ("tighter", "cast") else "wider"
    pairs = [in_clinic(*pair, clinic) for pair in plain]
    own, others = pairs[:ACCEPTED], pairs[ACCEPTED:]
    if scenario == "400":  # for the time and memory only: val has too few images
        own = [in_clinic(*pair, clinic) for pair in read_pairs(split.with_name("train"), 400)]
    result = finetune(scratch / "clinic", own, outlines_for(scenario, own, base), base)
    tuned = Segmenter.load()
    before, after = jaccard(base, others), jaccard(tuned, others)
    figures = {"before": before, "after": after, "error removed": (after - before) / (1 - before)}
    if scenario == clinic:
        figures["change on plain images"] = jaccard(tuned, plain[ACCEPTED:]) - jaccard(
            base, plain[ACCEPTED:]
        )
        samples = [Sample("", pack(*pair)) for pair in own]
        threshold = best_threshold(base.run, base.card, samples)[0]
        base.card = replace(base.card, threshold=threshold)
        figures["by the threshold alone"] = (jaccard(base, others) - before) / (1 - before)
        base.card = calibrated(base.run, base.model.card, samples)
        figures["by threshold and margin"] = (jaccard(base, others) - before) / (1 - before)
    return result | {name: round(value, 3) for name, value in figures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, help=", ".join(SCENARIOS))
    options = parser.parse_args()
    for scenario in options.scenarios:
        with tempfile.TemporaryDirectory() as scratch:
            print(
                json.dumps({"scenario": scenario} | run(scenario, options.split, Path(scratch))),
                flush=True,
            )


if __name__ == "__main__":
    main()
