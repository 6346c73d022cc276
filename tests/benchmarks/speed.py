"""Time Dermotrace beside its peers, through the window, the command line and Python.

    python tests/benchmarks/speed.py PHOTO.jpg [--labelme PYTHON] [--only PART ...]

PHOTO is a real 12 MP dermoscopy image; the other sizes are made from it. PYTHON is that of an
environment with labelme 7.9. MedPy and ONNX Runtime (with onnx) are timed if they are installed.
It prints a Markdown table.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import forward_passes
import numpy as np
import opening
import shapely
import studies
import torch
from PIL import Image

from dermotrace.core import Outline, compare, read_image
from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.formats.writers import writer_for
from dermotrace.core.images.synthetic import write_demo
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.revising import revise
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter, segment_files

SIZES = {1: (1152, 864), 12: (4288, 2848), 30: (6700, 4400), 44: (8256, 5328)}
COMMAND = [sys.executable, "-m", "dermotrace.app.cli"]


def timed(action, repeats=1):
    def once():
        start = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(repeats))


def row(what, ours, peer=None, theirs=None, unit="ms"):
    figure = lambda value: f"{value:,.{0 if value >= 20 else 1}f} {unit}"  # noqa: E731
    against = f"{peer} {figure(theirs)} | {theirs / ours:.1f}×" if theirs else " | "
    print(f"| {what} | {figure(ours)} | {against} |", flush=True)


def blob(size, scale=0.3, shift=0.0):
    angle = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    radius = (
        scale * size[1] * (1 + 0.1 * np.sin(5 * angle + 40 * shift) + 0.01 * np.sin(47 * angle))
    )
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None] + np.multiply(
        size, 0.5 + shift
    )
    return Outline.empty(size).with_shape(shapely.Polygon(ring))


class Bench:
    def __init__(self, photo, labelme, scratch):
        self.photo, self.labelme, self.scratch = Image.open(photo), labelme, scratch
        self.file = cache(self._file)

    def _file(self, megapixels):
        """Enlarged, with the photograph's own grain tiled back in, so that it decodes no faster."""
        size, path = SIZES[megapixels], self.scratch / f"{megapixels}.jpg"
        pixels = np.asarray(self.photo.resize(size, Image.Resampling.BILINEAR))
        if megapixels > 12:
            grain = np.asarray(self.photo, np.int16) - self.photo.reduce(4).resize(
                self.photo.size, Image.Resampling.BILINEAR
            )
            pixels = np.clip(
                pixels + np.tile(grain, (2, 2, 1))[: size[1], : size[0]], 0, 255
            ).astype(np.uint8)
        Image.fromarray(pixels).save(path, qtables=self.photo.quantization)
        return path

    def folder(self, megapixels, count):
        folder = Path(tempfile.mkdtemp(dir=self.scratch)) / "images"
        folder.mkdir()
        for number in range(count):
            if number % 50_000 == 0:  # a file can have only so many links
                source = shutil.copy(self.file(megapixels), folder.with_name(str(number)))
            os.link(source, folder / f"img_{number:06d}.jpg")
        return folder

    def window(self, scenario, folder, size=None, *, peer=True, repeats=1, environment=()):
        """Our medians and labelme's."""
        results = []
        for name, python in (("dermotrace", sys.executable), ("labelme", peer and self.labelme)):
            runs = []
            for _ in range(repeats if python else 0):
                if scenario == "launch":
                    shutil.rmtree(folder / "dermotrace-review", ignore_errors=True)
                home = tempfile.mkdtemp(dir=self.scratch)
                places = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "DERMOTRACE_HOME"), home)
                if scenario == "review":  # another home is another computer, with its own index
                    del places["DERMOTRACE_HOME"]
                quiet = {
                    "QT_QPA_PLATFORM": "offscreen",
                    "QT_LOGGING_RULES": "*=false",
                    "ORT_DISABLE_TELEMETRY": "1",
                }
                facts = (
                    os.environ
                    | places
                    | quiet
                    | {"SIZE": json.dumps(size), "LAUNCHED": str(time.time())}
                    | dict(environment)
                )
                command = [python, Path(__file__).with_name("windows.py"), name, scenario, folder]
                runs.append(
                    json.loads(
                        subprocess.check_output(command, env=facts, timeout=300).splitlines()[-1]
                    )
                )
            results.append(
                {key: statistics.median(run[key] for run in runs) for key in runs[0]}
                if runs
                else {}
            )
        return results

    def launch(self):
        ours, theirs = self.window("launch", self.folder(12, 20), repeats=3)
        row("Launch to first image, 12 MP", ours["image"], "labelme", theirs.get("image"))
        row("Launch to first outline", ours["outline"])
        for each in opening.reopening(self):
            row(*each)

    def folders(self):
        for count in (20, 10_000, 100_000):
            ours, theirs = self.window("open_folder", self.folder(1, count), peer=count <= 10_000)
            row(f"Open {count:,} files", ours["open"], "labelme", theirs.get("open"))
        for each in opening.large(self):
            row(*each)

    def share(self):
        for each in opening.share(self):
            row(*each)

    def paging(self):
        for megapixels in SIZES:
            ours, theirs = self.window("page", self.folder(megapixels, 20))
            row(
                f"Next image at reading pace, {megapixels} MP",
                ours["paced"],
                "labelme",
                theirs.get("paced"),
            )
            row(
                f"Next image with the key held, {megapixels} MP",
                ours["held"],
                "labelme",
                theirs.get("held"),
            )

    def editing(self):
        ours, theirs = self.window("interact", self.folder(30, 1), SIZES[30])
        for key, what in (
            ("drag", "A frame while dragging"),
            ("zoom", "A zoom step"),
            ("pan", "A frame while panning"),
        ):
            row(f"{what}, 30 MP", ours[key], "labelme", theirs.get(key))
        row(
            "A border point, click to repaint, 44 MP",
            self.window("interact", self.folder(44, 1), peer=False)[0]["click"],
        )

    def stalls(self):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        write_demo(folder, 21, (640, 480))
        for path in (folder / "images").iterdir():
            Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR).save(path)
        for during, stall in self.window("stalls", folder / "images", peer=False)[0].items():
            row(f"Longest stall of the window: {during}", stall)

    def memory(self):
        sizes = self.window("memory", self.folder(30, 501), peer=False)[0]
        row("Memory after 100 images of 30 MP", sizes["early"], unit="MB")
        row("Memory after 500", sizes["late"], unit="MB")

    def review(self):
        folder, outline = self.folder(1, 10_000), blob(SIZES[1])
        study, masks = Study(folder), folder.with_name("masks")
        masks.mkdir()
        Image.fromarray(blob(SIZES[1], 0.28).to_mask()).save(mask := folder.with_name("mask.png"))
        identity = study.identify(study.names[0])
        draft = Draft(outline.with_shape(outline.shape.simplify(3)))
        proposal, facts = Segmenter.load().propose_file(folder / identity.name), vars(identity)
        for name in study.names:
            os.link(mask, masks / name.replace(".jpg", ".png"))
            revise(
                study, type(identity)(**facts | {"name": name}), studies.ACCEPTED, draft, proposal
            )
        study.save()
        assert len(select(study)) == 10_000
        # The masks are one file, so one image's figures can fill the whole index.
        reference = MaskFolder(study)
        Scorer(ReadingSession(study, reference, model=proposal.model)).of(study.names[0])
        first = reference.of(study.names[0]).key
        known = [
            (k, key, v)
            for k in ("scores", "sizes")
            for key, v in study.index.of_kind(k).items()
            if first in key
        ]
        for name in study.names:
            for kind, key, value in known:
                study.index.put(kind, key.replace(first, reference.of(name).key), value)
        study.index.flush()
        ours = self.window("review", folder, peer=False)[0]
        for key, what in (
            ("sort", "Sort"),
            ("filter", "Filter"),
            ("figures", "The study view, from cached figures,"),
        ):
            row(f"{what} 10,000 reviewed images", ours[key])

    def network(self):
        for what, ours, peer, theirs in forward_passes.measure(timed, self.scratch):
            row(what, ours, peer, theirs)

    def segment(self):
        segmenter = Segmenter.load(device="cpu")
        for megapixels, count in ((1, 20), (12, 20), (44, 8)):
            folder = self.folder(megapixels, count)

            @torch.inference_mode()
            def plain(folder=folder):
                for path in folder.iterdir():
                    image = Image.open(path).convert("RGB")
                    small = torch.from_numpy(np.array(image.resize(segmenter.card.size[::-1])))
                    logits = segmenter.model.network(
                        small.permute(2, 0, 1)[None].contiguous() / 127.5 - 1
                    )
                    full = torch.nn.functional.interpolate(
                        logits[None], image.size[::-1], mode="bilinear"
                    )
                    Image.fromarray((full[0, 0] > 0).numpy().astype(np.uint8) * 255).save(
                        folder.with_name("plain.png")
                    )

            ours = timed(lambda f=folder: segment_files.segment(segmenter, f, f.with_name("masks")))
            row(
                f"`segment`, per {megapixels} MP image",
                ours / count,
                "a plain loop",
                timed(plain) / count,
            )
            row(
                f"`propose_file`, {megapixels} MP",
                timed(lambda m=megapixels: segmenter.propose_file(self.file(m)).outline, 3),
            )

    def metrics(self):
        for megapixels in (1, 30):
            a, b = blob(SIZES[megapixels]).to_mask(), blob(SIZES[megapixels], 0.28, 0.01).to_mask()
            scores, theirs = compare(a, b), None
            if find_spec("medpy"):
                from medpy.metric import binary

                values = []
                functions = (
                    binary.dc,
                    binary.jc,
                    binary.precision,
                    binary.recall,
                    binary.assd,
                    binary.hd95,
                )
                theirs = timed(lambda: values.extend(function(a, b) for function in functions))  # noqa: B023
                assert np.allclose(
                    values,
                    [
                        scores.dice,
                        scores.jaccard,
                        scores.precision,
                        scores.recall,
                        scores.assd,
                        scores.hd95,
                    ],
                )
            row(
                f"All metrics, {megapixels} MP",
                timed(lambda a=a, b=b: compare(a, b), 5),
                "MedPy",
                theirs,
            )

    def exports(self):
        for megapixels, forms in ((30, [Format.PNG]), (12, Format)):
            study, outline = Study(self.folder(megapixels, 6)), blob(SIZES[megapixels])
            for name in study.names:
                revise(study, study.identify(name), studies.ACCEPTED, Draft(outline))
            array = outline.to_mask().astype(np.uint8) * 255
            theirs = timed(
                lambda array=array: Image.fromarray(array).save(self.scratch / "plain.png"), 3
            )
            for form in forms:
                writer_for(form)
                folder, start = study.folder.with_name(form.value), time.perf_counter()
                assert export(study, select(study), folder, form) == (6, [])
                ours = 1000 * (time.perf_counter() - start) / 6
                row(
                    f"Export as {form}, per {megapixels} MP image",
                    ours,
                    "Pillow",
                    theirs if form == "png" else None,
                )
        for each in studies.imports(timed, study, ("png", "coco", "dicom-seg", "yolo", "nifti")):
            row(*each)
        row("`read_image`, 44 MP", timed(lambda: read_image(self.file(44)), 3))

    def study(self):
        for each in studies.reports(timed, self.folder(1, 150)):
            row(*each)
        for each in studies.clinic(timed, self.file(12)):
            row(*each)

    def commands(self):
        Image.fromarray(blob((256, 192)).to_mask()).save(mask := self.scratch / "small.png")
        folder = self.folder(12, 20)
        for what, arguments in {
            "`dermotrace --help`": ["--help"],
            "`dermotrace score`, one small pair": ["score", mask, mask],
            "`dermotrace segment`, 20 images of 12 MP": [
                "segment",
                folder,
                "-o",
                folder.with_name("masks"),
            ],
            "`dermotrace import`, the same": ["import", folder, folder.with_name("masks")],
            "`dermotrace export`, the same": ["export", folder, "-o", folder.with_name("out")],
            "`dermotrace report`, the same": [
                "report",
                folder,
                "-o",
                folder.with_name("report.html"),
            ],
        }.items():
            row(
                what,
                timed(
                    lambda a=arguments: subprocess.run(
                        [*COMMAND, *a], check=True, capture_output=True
                    )
                ),
            )


PARTS = (
    "launch folders share paging editing stalls memory review network segment metrics exports "
    "study commands"
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", type=Path)
    parser.add_argument("--labelme")
    parser.add_argument("--only", nargs="+", choices=PARTS.split(), default=PARTS.split())
    options = parser.parse_args()
    print("| What | Dermotrace | Peer | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DERMOTRACE_HOME"] = f"{scratch}/home"
        bench = Bench(options.photo, options.labelme, Path(scratch))
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
