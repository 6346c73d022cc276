"""COCO instance annotations: one file for all the images."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from dermotrace.core.atomic import replacing
from dermotrace.core.formats.found import Found
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline, enclosed
from dermotrace.core.picture import Mask, Size, check_size
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

FILE = "annotations.json"


class CocoWriter(Writer):
    shared = (FILE,)

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        super().__init__(study, chosen, folder, keep_names)
        self._entries: dict[str, tuple[Size, dict[str, Any] | None]] = {}

    def files(self, item: Chosen) -> list[str]:
        return []

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        self._entries[item.name] = outline.size, _annotation(outline.to_mask())

    def finish(self) -> None:
        images, annotations = [], []
        for number, (name, ((width, height), entry)) in enumerate(sorted(self._entries.items()), 1):
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            annotations += [{"id": number, "image_id": number, **entry}] if entry else []
        document = {
            "info": {"description": "Lesion outlines from Dermotrace"},
            "licenses": [],
            "categories": [{"id": 1, "name": "lesion", "supercategory": "skin"}],
            "images": images,
            "annotations": annotations,
        }
        with replacing(self.folder / FILE) as path:
            path.write_text(json.dumps(document), "ascii")


def _annotation(mask: Mask) -> dict[str, Any] | None:
    """Polygons follow the pixels' edges, as only those are filled alike by every COCO reader."""
    steps = Outline.from_mask(mask)
    if steps.is_empty:
        return None
    segmentation: object
    if any(part.interiors for part in steps.parts):
        flat = mask.ravel("F")
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        counts = np.diff(changes, prepend=0, append=flat.size).tolist()
        segmentation = {"size": list(mask.shape), "counts": counts}
    else:
        segmentation = [
            shapely.get_coordinates(p)[:-1].astype(int).ravel().tolist() for p in steps.parts
        ]
    left, top, right, bottom = steps.shape.bounds
    box = [left, top, right - left, bottom - top]
    return {
        "category_id": 1,
        "iscrowd": 0,
        "area": steps.shape.area,
        "bbox": box,
        "segmentation": segmentation,
    }


def read(path: Path, document: dict[str, Any]) -> dict[str, Found]:
    """By image name. An image with no annotation has no lesion, if Dermotrace wrote the file.

    In other tools' files it may simply not have been looked at, so there it is left out.
    """
    shapes = defaultdict(list)
    for annotation in document["annotations"]:
        shapes[annotation["image_id"]].append(annotation["segmentation"])
    ours = "Dermotrace" in str(document.get("info"))
    return {
        image["file_name"].replace("\\", "/"): Found(
            path,
            partial(_outline, shapes[image["id"]], (int(image["width"]), int(image["height"]))),
        )
        for image in document["images"]
        if ours or image["id"] in shapes
    }


def _outline(segmentations: list[Any], size: Size) -> Outline:
    areas = []
    for segmentation in segmentations:
        if isinstance(segmentation, dict):
            counts = segmentation["counts"]
            counts = _unpack(counts) if isinstance(counts, str) else counts
            width, height = check_size(size)
            if sum(counts) != width * height:
                raise ValueError("a run-length mask does not fit its image")
            mask = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T
            areas.append(Outline.from_mask(mask).shape)
        elif not segmentation:
            raise ValueError("an annotation has a box but no outline")
        else:
            areas += [enclosed(np.reshape(polygon, (-1, 2))) for polygon in segmentation]
    return Outline.empty(size).with_shape(shapely.union_all(areas))


def _unpack(text: str) -> list[int]:
    """COCO's packed counts: signed, five bits a character, each a difference from two before."""
    counts: list[int] = []
    value = bits = 0
    for code in (ord(character) - 48 for character in text):
        value, bits = value + ((code & 31) << bits), bits + 5
        if not code & 32:
            signed = value - (1 << bits if code & 16 else 0)
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts
