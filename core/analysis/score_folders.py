"""Scoring a folder of masks against a folder of references."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dermotrace.core.analysis.intervals import summarise
from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.metrics import Scores, border_points, compare, point_tree
from dermotrace.core.images.file_names import base_name, prefix_of
from dermotrace.core.images.listing import scan, scan_masks
from dermotrace.core.images.masks import check_fit, read_mask, scale_mask, size_of
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.picture import Mask
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.study.grouping import numbered

if TYPE_CHECKING:  # the study's packages are slow to import, and only a table needs them
    from dermotrace.core.study.fields import Fields

METRICS = ("dice", "jaccard", "thresholded_jaccard", "precision", "recall", "assd", "hd95")
PAPER_SIZE, PAPER_BATCH = (300, 224), 16


@dataclass
class Scoring:
    """`scaled` names the pairs whose smaller mask was enlarged; `problems` what was left out."""

    scores: dict[str, Scores] = field(default_factory=dict)
    paper: dict[str, float | None] | None = None
    scaled: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    fields: "Fields | None" = None
    patients: dict[str, str] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """With one of `fields`, `groups` has the same figures for each of its values."""
        result = self._summaries(list(self.scores))
        images: list[dict[str, object]] = [
            {"name": name, **scores.as_dict()} for name, scores in self.scores.items()
        ]
        if self.fields:
            images = self.fields.added_to(images, "name")
            result["groups"] = {
                value: self._summaries(names)
                for column in self.fields.columns
                for value, names in self.fields.groups(column, self.scores).items()
            }
        if self.paper:
            result["paper"] = self.paper
        return result | {"scaled": self.scaled, "problems": self.problems, "images": images}

    def _summaries(self, names: Sequence[str]) -> dict[str, Any]:
        """With a table, intervals resample whole patients, and one patient has none."""
        scores = [self.scores[name] for name in names]
        patients = [self.patients[name] for name in names] if self.patients else []
        summaries = {m: summarise((getattr(s, m) for s in scores), patients) for m in METRICS}
        intervals = {
            metric: [s.low, s.high]
            for metric, s in summaries.items()
            if s and not np.isnan(s.low) and (s.count > 1 or not patients)
        }
        return {
            "count": len(scores),
            "mean": {metric: s and s.mean for metric, s in summaries.items()},
            "interval": {metric: intervals.get(metric) for metric in METRICS},
            "median": {metric: s and s.median for metric, s in summaries.items()},
            "undefined_distances": sum(s.assd is None for s in scores),
        }


def score(
    masks: Path,
    references: Path,
    *,
    images: Path | None = None,
    paper: bool = False,
    by: tuple[Path, str] | None = None,
    progress: Progress = quietly,
) -> Scoring:
    """Each of the two may be a folder or one file. Distances are in pixels.

    The pictures in `images` settle which side of a mask's border is the lesion, if it leaves doubt.
    `by` is a table with a row for each image, and the column by which to group the scores.
    """
    result, batch, pooled = Scoring(), [], []

    def run(pair: tuple[str, Path, Path]) -> tuple[Scores, list[Mask]]:
        name, *paths = pair
        both = [read_mask(path, pictures.get(name)) for path in paths]
        small, large = sorted((0, 1), key=lambda index: both[index].size)
        check_fit(
            size_of(both[small]), size := size_of(both[large]), str(paths[small]), str(paths[large])
        )
        result.scaled += [name] if both[small].size != both[large].size else []
        ours, theirs = (scale_mask(mask, size) for mask in both)
        return compare(ours, theirs), [scale_mask(mask, PAPER_SIZE) for mask in both if paper]

    pairs = _pairs(masks, references, result.problems)
    pictures = _pictures(images, [name for name, _, _ in pairs]) if images else {}
    if by:
        result.fields, result.patients = _column_of(*by, masks, [name for name, _, _ in pairs])
    for (name, _, _), (scores, reduced) in each(pairs, run, result.problems, progress):
        result.scores[name] = scores
        batch += [reduced] if paper else []
        if len(batch) == PAPER_BATCH:
            pooled.append(pooled_scores(batch))
            batch = []
    if pooled := pooled + ([pooled_scores(batch)] if batch else []):
        result.paper = {
            key: s.mean if (s := summarise(p[key] for p in pooled)) else None for key in pooled[0]
        }
    return result


def pooled_scores(pairs: Sequence[Sequence[Mask]]) -> dict[str, float | None]:
    """One batch scored as the MSF-Net paper seems to: as a volume, background included."""
    ours, theirs = np.stack(pairs, axis=1)
    shared = np.array([(ours & theirs).sum(), (~ours & ~theirs).sum()]) + 1e-9
    wrong = (ours ^ theirs).sum()
    assd = None
    if ours.any() and theirs.any():
        a, b = border_points(ours), border_points(theirs)
        assd = float(point_tree(b).query(a)[0].mean() + point_tree(a).query(b)[0].mean()) / 2
    return {
        "dice": float(np.mean(2 * shared / (2 * shared + wrong))),
        "jaccard": float(np.mean(shared / (shared + wrong))),
        "assd": assd,
    }


def _column_of(
    path: Path, wanted: str, masks: Path, names: Sequence[str]
) -> tuple["Fields", dict[str, str]]:
    """That one field, and a number for each image's patient."""
    from dermotrace.core.study.fields import Fields, read_table

    table = read_table(path, masks, names)
    fields = table.fields(table.roles._replace(date=""))
    column, keys = fields.column(wanted), {name: fields.split_keys(name) for name in names}
    return Fields({column: fields.columns[column]}), numbered(keys)


def _pairs(masks: Path, references: Path, problems: list[str]) -> list[tuple[str, Path, Path]]:
    if masks.is_file() and references.is_file():
        return [(base_name(masks.name), masks, references)]
    ours, theirs = _files(masks), _files(references)
    # Pairing starts from images, so each mask stands in for its image under that image's name.
    subjects: dict[str, str] = {}
    for name in ours:
        first = subjects.setdefault(f"{prefix_of(name)}{base_name(name)}.png", name)
        if first != name:
            problems.append(f"{name} was left out: {first} is for the same image.")
    pairing, pairs = Pairing(list(subjects), theirs), []
    for subject, name in subjects.items():
        try:
            if not (reference := pairing.mask_for(subject)):
                raise UserError(f"{name} has no reference mask.")
            pairs.append((subject.removesuffix(".png"), ours[name], reference))
        except UserError as error:
            problems.append(str(error))
    used = {reference for _, _, reference in pairs}
    if masks.is_dir():
        problems += [
            f"The reference {n} has no mask to score." for n, p in theirs.items() if p not in used
        ]
    return pairs


def _pictures(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    """The image of each name that has just one."""
    pairing = Pairing(scan(folder).images, {f"{name}.png": name for name in names})
    fitting = {name: pairing.fitted(mask) for mask, name in pairing.masks.items()}
    if names and not any(fitting.values()):
        raise UserError(
            f"{folder} holds no image for these masks. Give the folder of their images."
        )
    return {name: folder / own[0] for name, own in fitting.items() if len(own) == 1}


def _files(place: Path) -> dict[str, Path]:
    files = {place.name: place} if place.is_file() else {n: place / n for n in scan_masks(place)}
    if not files:
        raise UserError(
            f"{place} holds no masks as pictures. To score another format, import it first."
        )
    return files
