"""YOLO's polygons: a line of text for each, with coordinates from 0 to 1."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.formats.dataset import DatasetWriter
from dermotrace.core.formats.found import Found, NotOutlines, Regions, Target
from dermotrace.core.formats.shapes import Shapes, points_in, with_absent
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.lesion_label import LESION
from dermotrace.core.images.read import reading
from dermotrace.core.study.identity import Stamp, stamp_of
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

FILE = "data.yaml"
CLASS_LISTS = (FILE, "dataset.yaml", "data.yml", "classes.txt", "obj.names")
CLASS_LIST_DEPTH = 4
ABSENT = "absent"
"""Our addition to the YAML file: for a text file, the labels that are marked as absent."""
MODELS = "drawn_by_a_model"
"""Our other addition: the text files that no person drew or corrected."""
FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.,\deE]+){4}")


class YoloWriter(DatasetWriter):
    """Ultralytics' layout, under the images' own names."""

    shared = (FILE,)

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        super().__init__(study, chosen, folder, keep_names=True)
        self._classes = [LESION, *self.label_names(*chosen)]
        self._absent: dict[str, list[str]] = {}
        self._by_model: list[str] = []

    def files(self, item: Chosen) -> list[str]:
        place = f"{self.side_of(item.name)}/{self.stems[item.name]}"
        return [f"images/{place}.png", f"labels/{place}.txt"]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        self.write_picture(item, paths[0])
        lines, labels = [], self.labels(item)
        for name, own in {LESION: outline, **labels}.items():
            for part in Outline.from_mask(own.to_mask()).parts:
                points = " ".join(f"{v:.7f}" for v in (_one_ring(part) / outline.size).ravel())
                lines.append(f"{self._classes.index(name)} {points}\n")
        paths[1].write_text("".join(lines), "ascii")
        absent = [name for name, own in {LESION: outline, **labels}.items() if own.is_empty]
        if labels and absent:
            self._absent[self.files(item)[1]] = absent
        if item.by_model:
            self._by_model.append(self.files(item)[1])

    def keep(self, item: Chosen) -> None:
        file = self.files(item)[1]
        with suppress(UserError):  # a damaged list is about to be replaced
            earlier = _described(self.folder / file)
            self._absent |= {file: earlier.absent} if earlier.absent else {}
            self._by_model += [file] if earlier.by_model else []

    def finish(self) -> None:
        import yaml

        names = dict(enumerate(self._classes))
        described: dict[str, object] = {
            "train": "images/train",
            "val": "images/val",
            "names": names,
        }
        described |= {ABSENT: self._absent} if self._absent else {}
        described |= {MODELS: sorted(self._by_model)} if self._by_model else {}
        with replacing(self.folder / FILE) as path:
            path.write_text(yaml.safe_dump(described), "ascii")


def _one_ring(part: Polygon) -> np.ndarray:
    """YOLO has no holes, so the border goes to each one by a slit with no width, and back."""
    outer, *holes = (
        shapely.get_coordinates(ring)[:-1]
        for ring in shapely.get_rings(shapely.orient_polygons(part))
    )
    for hole in holes:
        at = int(np.linalg.norm(outer - hole[0], axis=1).argmin())
        outer = np.vstack([outer[: at + 1], hole, hole[:1], outer[at:]])
    return outer


def find(path: Path) -> Found:
    """An empty file means "nothing here" to YOLO, but only where YOLO's files are kept."""
    with path.open("rb") as file:
        start = file.read(400)
    if start.strip() and not FIRST_LINE.match(start):
        raise NotOutlines("text that holds no YOLO polygons")
    if (
        not start.strip()
        and "labels" not in path.parts[-CLASS_LIST_DEPTH:]
        and not _described(path).classes
    ):
        raise NotOutlines("empty")
    return Found(path, partial(_regions, path))


def _regions(path: Path, target: Target) -> Regions:
    classes, absent, by_model = _described(path)
    shapes = Shapes(target.size, classes.values())
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        kind, *numbers = line.split()
        if not re.fullmatch(r"\d+(\.0*)?", kind) or len(numbers) < 4:
            raise Flaw(f"line {number} is not a class and its points. Export it again")
        index = int(float(kind))
        label = classes.get(index, str(index))
        points = points_in(numbers[: len(numbers) // 2 * 2])  # a prediction ends on its confidence
        if len(points) == 2:
            shapes.box(label)
        elif np.abs(points).max() > 1.5:
            shapes.flaw(label, "its coordinates do not run from 0 to 1. Export it again")
        else:
            shapes.polygon(label, points * target.size)
    regions = replace(shapes.regions(), by_model=by_model)
    return with_absent(regions, target.size, absent) if absent else regions


class _Described(NamedTuple):
    """The classes' names, and what the list of them says about one text file."""

    classes: dict[int, str]
    absent: list[str]
    by_model: bool


def _described(path: Path) -> _Described:
    lists = (folder / name for folder in path.parents[:CLASS_LIST_DEPTH] for name in CLASS_LISTS)
    if not (found := next((file for file in lists if file.is_file()), None)):
        return _Described({}, [], False)
    with reading(found):
        classes, absent, by_model = _class_list(found, stamp_of(found))
        own = path.relative_to(found.parent).as_posix()
        return _Described(classes, absent.get(own, []), own in by_model)


@lru_cache(1)
def _class_list(
    path: Path, _stamp: Stamp | None
) -> tuple[dict[int, str], dict[str, list[str]], set[str]]:
    """The classes' names, and our two additions. It is read once for all the text files."""
    import yaml  # the window starts sooner without it

    text, is_yaml = path.read_text("utf-8-sig"), path.suffix in (".yaml", ".yml")
    document: Any = yaml.safe_load(text) if is_yaml else {"names": text.strip().splitlines()}
    if "kpt_shape" in document:
        raise Flaw("it describes key points rather than polygons. Export a segmentation")
    names = document.get("names", ())
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    classes = {int(index): str(name).strip() for index, name in pairs}
    return classes, document.get(ABSENT, {}), set(document.get(MODELS, ()))
