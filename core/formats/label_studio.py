"""Label Studio's JSON and JSON-MIN: one file for all the images."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import Found, Regions, Target
from dermotrace.core.formats.shapes import Shapes, points_in, size_in
from dermotrace.core.images.file_names import SUFFIXES, suffix
from dermotrace.core.images.lesion_label import LESION
from dermotrace.core.picture import Mask, Size

Entry = dict[str, Any]
UPLOAD = re.compile(r"^/data/upload/(\d+/)?|^/data/local-files/\?d=")
CHANNELS = 4


def is_export(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and (
        {"data", "annotations"} <= first.keys() or "annotation_id" in first
    )


def find(path: Path, document: list[Entry] | Entry, blank: list[str]) -> Iterator[Found]:
    """One for each annotation. The images on which nothing was drawn go to `blank`."""
    for task in document if isinstance(document, list) else [document]:
        image = image_in(task.get("data", task))
        drawn = [(who, results) for who, results in _annotations(task) if results]
        blank += [] if drawn else [image]
        for who, results in drawn:
            name = who.get("email") or who.get("id") if isinstance(who, dict) else who
            annotator = f"annotator {name}" if isinstance(name, int) else str(name or "")
            yield Found(path, partial(_regions, results), image, annotator=annotator)


def image_in(data: Entry) -> str:
    for value in data.values():
        name = unquote(UPLOAD.sub("", str(value)).partition("?")[0])
        if suffix(name) in SUFFIXES:
            return name
    raise Flaw("one of its tasks names no image. Export a project of images")


def _annotations(task: Entry) -> Iterator[tuple[Any, list[Entry]]]:
    """Who drew, and their results that have a place in the picture."""
    for annotation in task.get("annotations", ()):
        if not annotation.get("was_cancelled"):
            results = [r for r in annotation["result"] if "original_width" in r]
            yield annotation.get("completed_by"), results
    if "annotation_id" in task:  # JSON-MIN puts the values in the task itself
        values = [v for own in task.values() if isinstance(own, list) for v in own]
        placed = [v for v in values if isinstance(v, dict) and "original_width" in v]
        yield task.get("annotator"), [value | {"value": value} for value in placed]


def _regions(results: list[Entry], target: Target) -> Regions:
    size = size_in(results[0]["original_width"], results[0]["original_height"], target.size)
    shapes, scale = Shapes(size), np.divide(size, 100)
    # A region's label may come as a result of its own, under the same id.
    labels = {r["id"]: _label_in(r) for r in results if "id" in r and _label_in(r)}
    for result in results:
        value = result["value"]
        kind = result.get("type") or next((k for k in value if k.endswith("labels")), "")
        label = _label_in(result) or labels.get(result.get("id"), LESION)
        match kind.removesuffix("labels"):
            case "polygon":
                draw = shapes.line if value.get("closed") is False else shapes.polygon
                draw(label, points_in(value["points"]) * scale)
            case "brush":
                shapes.pixels(label, _brushed(value["rle"], size))
            case "ellipse":
                centre, radii = points_in([value[k] for k in ("x", "y", "radiusX", "radiusY")])
                shapes.ellipse(label, centre * scale, radii * scale, value.get("rotation", 0))
            case "rectangle":
                shapes.box(label)
            case "keypoint":
                shapes.mark(label, "point")
            case "" | "choices" | "textarea" | "rating" | "number" | "taxonomy":
                continue  # these only describe a region
            case _:
                shapes.unknown(label, kind)
    if not (regions := shapes.regions()).labels:
        raise Flaw("it holds no polygon or brush stroke. Export the project as JSON")
    return regions


def _label_in(result: Entry) -> str:
    given = (names for key, names in result["value"].items() if key.endswith("labels") and names)
    return str(next(given, [""])[0])


def _brushed(packed: list[int], size: Size) -> Mask:
    """The alpha of an RGBA picture in a stream of bits: runs of one word, or words as they are."""
    bits = (np.unpackbits(np.frombuffer(bytes(packed), np.uint8)) + ord("0")).tobytes()
    place = 0

    def take(count: int) -> int:
        nonlocal place
        place += count
        if place > len(bits):
            raise Flaw("a brush stroke is cut short. Export it again")
        return int(bits[place - count : place], 2)

    total, word, widths = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if total != CHANNELS * size[0] * size[1] or word > 8:
        raise Flaw("a brush stroke does not fit its image. Export it again")
    values, done = np.zeros(total, np.uint8), 0
    while done < total:
        repeated = take(1)
        end = min(done + 1 + take(widths[take(2)]), total)
        values[done:end] = take(word) if repeated else [take(word) for _ in range(end - done)]
        done = end
    alpha = values[CHANNELS - 1 :: CHANNELS].reshape(size[::-1])
    return alpha > alpha.max() // 2
