"""Folders of images and masks as samples, decoded once into a cache on disk."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dermotrace.core.atomic import replacing
from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.home import home
from dermotrace.core.images import manifest
from dermotrace.core.images.fingerprint import fingerprint
from dermotrace.core.images.listing import scan
from dermotrace.core.images.mask_png import is_proposal
from dermotrace.core.images.masks import check_fit, read_mask, size_of
from dermotrace.core.images.near_duplicates import near_duplicates
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Pixels
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.study import holdout
from dermotrace.core.study.fields import Fields, folder_fields
from dermotrace.core.study.fields.folders import split_keys_in
from dermotrace.core.study.fields.values import value_key
from dermotrace.core.study.proposal_cache import METHOD
from dermotrace.models.preprocess import working_copy
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.samples import SIDE, Sample, is_traced, pack

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 300
Folder = tuple[Path, Sequence[Sample]]


@dataclass(frozen=True)
class Source:
    """A folder, and its share of the batches relative to the other sources."""

    folder: Path
    weight: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Source":
        """`FOLDER` or `FOLDER=WEIGHT`."""
        folder, _, weight = text.rpartition("=")
        if not folder or Path(text).exists():
            return cls(Path(text))
        try:
            if 0 < float(weight) < float("inf"):
                return cls(Path(folder), float(weight))
        except ValueError:
            pass
        raise UserError(f"In {text}, the weight after = must be a number above 0.")


def read_samples(
    folder: Path,
    problems: list[str],
    progress: Progress = quietly,
    teacher: Segmenter | None = None,
) -> list[Sample]:
    """Every image with a mask and, with a `teacher` to outline them, those without.

    What cannot be used is named in `problems`.
    """
    listing = scan(folder)
    pairing = Pairing.found(folder, listing, with_exports=True)

    def read(name: str) -> Sample:
        mask = pairing.mask_for(name)
        if mask and not is_proposal(mask):
            return _with_mask(name, folder / name, mask)
        if teacher:
            return _outlined_by(teacher, name, folder / name)
        raise UserError(
            f"{name} has only a model's mask, which is no ground truth."
            if mask
            else f"{name} has no mask."
        )

    names = listing.images if pairing.masks or teacher else []
    samples = [sample for _, sample in each(names, read, problems, progress)]
    if not samples:
        cause = (
            problems[-1] if names else "It needs images/ and masks/, or a recipe with a teacher."
        )
        raise UserError(f"{folder} has no images with masks to learn from. {cause}")
    return samples


def hold_out(
    folders: Sequence[Folder], given: Sequence[Folder] = ()
) -> tuple[list[list[Sample]], list[Sample]]:
    """Each folder's training samples, and the validation samples.

    Those are the `given` ones, or else of each folder a tenth, or what an exported dataset marks.
    A patient or a lesion is on one side, in all folders and also among what a teacher has outlined.
    """
    keys = {folder: split_keys_in(folder) for folder, _ in (*folders, *given)}
    training, held = [list(samples) for _, samples in folders], list(given)
    if not given:
        masked = [(folder, [s for s in samples if not s.taught]) for folder, samples in folders]
        cases = [_cases(folder, samples, keys[folder]) for folder, samples in masked]
        sides = holdout.split_each(cases, fewest=1, most=MOST_HELD_OUT, share=HELD_OUT_SHARE)
        for (folder, samples), (kept, out), own in zip(masked, sides, training, strict=True):
            own[:] = [samples[index] for index in kept] + [s for s in own if s.taught]
            held.append((folder, [samples[index] for index in out]))
    barred = {key for folder, own in held for s in own for key in keys[folder].get(s.name, ())}
    apart = [
        [sample for sample in own if barred.isdisjoint(keys[folder].get(sample.name, ()))]
        for (folder, _), own in zip(folders, training, strict=True)
    ]
    return apart, [sample for _, own in held for sample in own]


def weighted(sources: Sequence[tuple[Source, Sequence[Sample]]]) -> list[Sample]:
    """All the samples. Once any source has a weight, the others have 1; else size decides."""
    by_size = all(source.weight is None for source, _ in sources)
    return [
        replace(
            sample,
            folder=number,
            weight=sample.weight * (1 if by_size else (source.weight or 1) / len(samples)),
        )
        for number, (source, samples) in enumerate(sources)
        for sample in samples
    ]


def leaks(training: Sequence[Sample], validation: Sequence[Sample]) -> list[tuple[str, str]]:
    """The names of each validation image and a training image that shows the same picture."""
    ours, theirs = ([fingerprint(s.load()[0]) for s in group] for group in (validation, training))
    pairs = dict(near_duplicates(ours, theirs))
    return [(validation[i].name, training[j].name) for i, j in pairs.items()]


def balanced(folder: Path, samples: Sequence[Sample], column: str) -> list[Sample]:
    """The samples, with rare values of one column of the folder's table weighted up.

    A value that is four times as rare is drawn twice as often. The weights' mean stays 1.
    """
    fields = folder_fields(folder, [sample.name for sample in samples]) if column else Fields()
    own = next((name for name in fields.columns if value_key(name) == value_key(column)), "")
    values = [value_key(fields.value(sample.name, own)) for sample in samples]
    counts = Counter(values)
    weights = np.array([counts[value] for value in values]) ** -0.5
    return [
        replace(sample, weight=float(weight))
        for sample, weight in zip(samples, weights / weights.mean(), strict=True)
    ]


def _cases(
    folder: Path, samples: Sequence[Sample], keys: Mapping[str, tuple[str, ...]]
) -> list[holdout.Case]:
    rows = manifest.rows_in(manifest.path_for(folder, "dataset"))
    marked = {row["image"]: row.get("split") == "val" for row in rows}
    if not {True, False} <= {marked.get(sample.name) for sample in samples}:
        marked = {}
    return [
        holdout.Case(s.name, keys.get(s.name, ()), fingerprint(s.load()[0]), marked.get(s.name))
        for s in samples
    ]


def _with_mask(name: str, image: Path, mask_file: Path) -> Sample:
    def packed() -> Pixels:
        picture, mask = read_preview(image), read_mask(mask_file, image)
        check_fit(size_of(mask), picture.header.size, mask_file.name, name)
        return pack(picture.pixels, mask)

    sample = Sample(name, _cached(packed, [image, mask_file]))
    return replace(sample, traced=is_traced(sample.load()[1]))


def _outlined_by(teacher: Segmenter, name: str, image: Path) -> Sample:
    def packed() -> Pixels:
        pixels = working_copy(read_preview(image).pixels)
        return pack(pixels, teacher.propose(pixels).outline.to_mask())

    return Sample(name, _cached(packed, [image], teacher.hash), taught=True)


def _cached(make: Callable[[], Pixels], files: list[Path], teacher: str = "") -> Path:
    facts = [(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    key = hashlib.sha256(repr((facts, SIDE, METHOD, teacher)).encode()).hexdigest()[:32]
    file = home() / "training-cache" / f"{key}.npy"
    if not file.exists():
        planes = make()
        with replacing(file, durable=False) as partial:
            np.save(partial, planes)
    return file
