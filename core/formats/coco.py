"""COCO instance annotations: one file for all the images."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from dermotrace.core.atomic import replacing
from dermotrace.core.batch import each
from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import BY_MODEL, Found, Regions, Target
from dermotrace.core.formats.shapes import (
    Shapes,
    from_runs,
    no_lesion,
    points_in,
    size_in,
    with_absent,
)
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline, enclosed
from dermotrace.core.images.lesion_label import LESION, is_background, lesion_among
from dermotrace.core.images.read import is_turned
from dermotrace.core.picture import Mask, Size
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

FILE, COPIES = "annotations.json", "coco-images"
ABSENT = "neg_category_ids"
"""As in LVIS: the categories that were looked for in an image, and not found."""


class CocoWriter(Writer):
    """The file points at the originals, unless one of them is stored turned.

    Programs disagree about such a picture, so they get an upright copy. All the names must start
    from one folder, so the other images are then copied too.
    """

    shared = (FILE,)
    has_one_file_of_outlines = True

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        super().__init__(study, chosen, folder, keep_names)
        self._entries: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {}
        self._categories = {
            name: n for n, name in enumerate([LESION, *self.label_names(*chosen)], 1)
        }
        looks = each(chosen, lambda item: is_turned(study.folder / item.name), [])
        self._turned = {item.name for item, turned in looks if turned}

    def files(self, item: Chosen) -> list[str]:
        if item.name in self._turned:
            return [f"{COPIES}/{item.name}.png"]
        return [f"{COPIES}/{item.name}"] if self._turned else []

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        source, (width, height) = self.study.folder / item.name, outline.size
        image: dict[str, Any] = {"file_name": item.name, "width": width, "height": height}
        if item.name in self._turned:
            self.write_picture(item, paths[0])
        elif paths:
            shutil.copyfile(source, paths[0])
        if item.by_model:
            image[BY_MODEL] = True
        if paths:
            image |= {"file_name": self.files(item)[0], "extra": {"name": item.name}}
        drawn = {
            self._categories[name]: _annotation(own.to_mask())
            for name, own in {LESION: outline, **self.labels(item)}.items()
        }
        if len(drawn) > 1:
            image[ABSENT] = [category for category, entry in drawn.items() if not entry]
        entries = [{"category_id": category, **entry} for category, entry in drawn.items() if entry]
        self._entries[item.name] = image, entries

    def finish(self) -> None:
        images, annotations = [], list[dict[str, Any]]()
        for number, (_, (image, entries)) in enumerate(sorted(self._entries.items()), 1):
            images.append({"id": number, **image})
            for entry in entries:
                annotations.append({"id": len(annotations) + 1, "image_id": number, **entry})
        document = {
            "info": {"description": "Lesion outlines from Dermotrace"},
            "licenses": [],
            "categories": [
                {"id": number, "name": name, "supercategory": "skin"}
                for name, number in self._categories.items()
            ],
            "images": images,
            "annotations": annotations,
        }
        with replacing(self.folder / FILE) as path:
            path.write_text(json.dumps(document, default=np.ndarray.tolist), "ascii")


def _annotation(mask: Mask) -> dict[str, Any] | None:
    """A mask's annotation, or None if it is empty.

    Polygons follow the pixels' edges, as only those are filled alike by every COCO reader.
    The numbers stay in arrays until they are written, as lists take ten times the memory.
    """
    steps = Outline.from_mask(mask)
    if steps.is_empty:
        return None
    segmentation: object
    if any(part.interiors for part in steps.parts):
        flat = mask.ravel("F")
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        counts = np.diff(changes, prepend=0, append=flat.size)
        segmentation = {"size": list(mask.shape), "counts": counts}
    else:
        segmentation = [shapely.get_coordinates(p)[:-1].astype("i4").ravel() for p in steps.parts]
    left, top, right, bottom = steps.shape.bounds
    box = [left, top, right - left, bottom - top]
    return {
        "iscrowd": 0,
        "area": steps.shape.area,
        "bbox": box,
        "segmentation": segmentation,
    }


def find(path: Path, document: dict[str, Any], blank: list[str]) -> Iterator[Found]:
    """One `Found` for each image in the file.

    An image with no annotation has no lesion if Dermotrace wrote the file. In other tools' files it
    may simply not have been looked at, so there its name is added to `blank`.
    """
    labels = {_id(c["id"]): str(c["name"]) for c in document.get("categories") or ()}
    images = document["images"]
    if repeated := [n for n, count in Counter(_id(i["id"]) for i in images).items() if count > 1]:
        raise Flaw(f"two of its images have the id {repeated[0]}. Export it again")
    drawn: dict[str, list[dict[str, Any]]] = {_id(image["id"]): [] for image in images}
    for annotation in document["annotations"]:
        if (number := _id(annotation["image_id"])) not in drawn:
            raise Flaw(
                f"an annotation is for image {number}, which it does not list. Export it again"
            )
        drawn[number].append(annotation)
    ours = "Dermotrace" in str(document.get("info"))
    for image in images:
        name = str(image["file_name"])
        if ours:
            name = image.get("extra", {}).get("name", name)
        if (annotations := drawn[_id(image["id"])]) or ours:
            yield Found(path, partial(_regions, image, annotations, labels, ours), name)
        else:
            blank.append(name)


def _id(value: object) -> str:
    """The same for 1, 1.0 and "1"."""
    return str(value).strip().removesuffix(".0")


def _regions(
    image: dict[str, Any],
    annotations: list[dict[str, Any]],
    labels: dict[str, str],
    ours: bool,
    target: Target,
) -> Regions:
    size = size_in(image.get("width"), image.get("height"), target.size)
    regions = _drawn(annotations, labels, size, ours) if annotations else no_lesion(size)
    regions.by_model = image.get(BY_MODEL) is True
    if ours and ABSENT in image:
        return with_absent(regions, size, (labels[_id(category)] for category in image[ABSENT]))
    return regions


def _drawn(
    annotations: list[dict[str, Any]], labels: dict[str, str], size: Size, ours: bool
) -> Regions:
    shapes = Shapes(size, labels.values())
    for annotation in annotations:
        category = _id(annotation.get("category_id", LESION))
        label, segmentation = labels.get(category, category), annotation.get("segmentation")
        if not segmentation or segmentation == [[]]:
            shapes.box(label)
        elif isinstance(segmentation, dict):
            shapes.pixels(label, _decoded(segmentation, size))
        elif not isinstance(segmentation, list):
            raise Flaw("a “segmentation” is neither polygons nor run lengths. Export it again")
        else:
            # One polygon may come without the list round it, flat or as pairs.
            several = isinstance(segmentation[0], list) and len(segmentation[0]) != 2
            polygons = [points_in(part) for part in (segmentation if several else [segmentation])]
            only_boxes = not ours and all(_is_box(points, label) for points in polygons)
            for points in polygons:
                if not only_boxes:
                    shapes.polygon(label, points)
                elif annotation.get("bbox"):
                    shapes.box(label)
                else:
                    shapes.rectangle(label, enclosed(points))
    return shapes.regions()


def _is_box(points: np.ndarray, label: str) -> bool:
    """Whether a polygon is just its bounding box. A ruler may really have that shape."""
    if len(points) not in (4, 5) or is_background(label) or not lesion_among([label]):
        return False
    return bool(shapely.Polygon(points).area > 0.98 * np.ptp(points, axis=0).prod())


def _decoded(segmentation: dict[str, Any], size: Size) -> Mask:
    height, width = map(int, segmentation.get("size", size[::-1]))
    if (width, height) != size:
        raise Flaw(
            f"a run-length mask is {width}×{height}, but its image {size[0]}×{size[1]}. Was it "
            "drawn before the photo was rotated or resized?"
        )
    counts = segmentation["counts"]
    counts = _unpack(counts) if isinstance(counts, str) else counts
    return from_runs(counts, width * height).reshape(width, height).T


def _unpack(text: str) -> list[int]:
    """COCO's packed counts: signed, five bits a character, each a difference from two before."""
    counts: list[int] = []
    value = bits = 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or bits > 30:
            raise Flaw("a run-length mask is damaged. Export it again")
        value, bits = value + ((code & 31) << bits), bits + 5
        if not code & 32:
            signed = value - (1 << bits if code & 16 else 0)
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts
