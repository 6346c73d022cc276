"""Label Studio's brush PNGs: one for each region, named after its task and not its image."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.formats import label_studio
from dermotrace.core.formats.found import Found, Regions, Target
from dermotrace.core.formats.shapes import Shapes
from dermotrace.core.images.file_names import BRUSH, suffix
from dermotrace.core.images.masks import size_of
from dermotrace.core.images.read import reading
from dermotrace.core.study.labels.attribute_masks import read_attribute

RUNS = re.compile(r"\[[\d, ]+\]")
"""The strokes in a CSV export, which are longer than the csv module lets a cell be."""


class Brushes:
    """Pairs `strokes` with `images`, through the project's exports among the `files` beside them.

    Each ends up `found`, in the `problems`, or `repeated` by a JSON export, which is read instead.
    `tables` are the CSV exports that were used.
    """

    def __init__(
        self, folder: Path, strokes: Sequence[str], files: Sequence[str], images: Sequence[str]
    ) -> None:
        self.found: list[tuple[str, Found]] = []
        self.problems: list[str] = []
        self.repeated: list[str] = []
        self.tables: list[str] = []
        self._images_of: dict[str, set[str]] = defaultdict(set)
        self._in_json: set[tuple[str, str]] = set()
        for name in files:
            with suppress(UserError), reading(folder / name):  # it is named with the other files
                if suffix(name) == "json":
                    self._read_json(folder / name)
                elif suffix(name) == "csv" and self._read_table(folder / name):
                    self.tables.append(name)
        annotations = defaultdict[tuple[str, ...], dict[str, str]](dict)
        for name in strokes:
            directory, _, file = name.rpartition("/")
            if match := BRUSH.fullmatch(file):
                annotations[*match.group(1, 2, 3), directory][name] = match[4]
        tasks = {task for task, *_ in annotations}
        if len(tasks) == len(images) == 1 and not self._images_of:
            self._images_of[tasks.pop()].add(images[0])
        for (task, annotation, who, _), labels in annotations.items():
            if (task, annotation) in self._in_json:
                self.repeated += labels
            elif len(named := self._images_of[task]) == 1:
                load = partial(_regions, {folder / name: own for name, own in labels.items()})
                annotator = f"annotator {who}" if who.isdigit() else who
                found = Found(folder / next(iter(labels)), load, annotator=annotator)
                self.found.append((next(iter(named)), found))
            else:
                self.problems.append(
                    f"It is unclear which image Label Studio's task {task} is, in "
                    f"{', '.join(labels)}. Export that project as CSV or JSON too, and import a "
                    "folder that holds both exports."
                )

    def _read_json(self, path: Path) -> None:
        if not label_studio.is_export(document := json.loads(path.read_bytes())):
            return
        for task in document if isinstance(document, list) else [document]:
            number = str(task.get("id"))
            self._images_of[number].add(label_studio.image_in(task.get("data", task)))
            own = [task.get("annotation_id"), *(a.get("id") for a in task.get("annotations", ()))]
            self._in_json.update((number, str(annotation)) for annotation in own)

    def _read_table(self, path: Path) -> bool:
        rows = csv.DictReader(io.StringIO(RUNS.sub("", path.read_text("utf-8-sig"))))
        if not {"id", "annotation_id"}.issubset(rows.fieldnames or ()):
            return False
        for row in rows:
            self._images_of[row["id"]].add(label_studio.image_in(row))
        return True


def _regions(labels: dict[Path, str], _target: Target) -> Regions:
    masks = {path: read_attribute(path) for path in labels}
    size, *others = set(map(size_of, masks.values()))
    if others:
        raise Flaw("the regions of its annotation differ in size. Export them again")
    shapes = Shapes(size)
    for path, mask in masks.items():
        shapes.pixels(labels[path], mask)
    return shapes.regions()
