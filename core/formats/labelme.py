"""labelme's JSON: one file for each image."""

import base64
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from PIL import Image

from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, enclosed
from dermotrace.core.images.listing import suffix
from dermotrace.core.images.read import read_image
from dermotrace.core.picture import check_size
from dermotrace.core.study.selection import Chosen

OPENED_BY_LABELME = ("jpg", "jpeg", "png", "bmp", "tif", "tiff")


class LabelmeWriter(Writer):
    """The JSON points at the original image, or at a PNG copy where labelme could not open that."""

    def files(self, item: Chosen) -> list[str]:
        stem = self.stems[item.name]
        return [f"{stem}.json"] + (
            [] if suffix(item.name) in OPENED_BY_LABELME else [f"{stem}.png"]
        )

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        image = self.study.folder / item.name
        if paths[1:]:
            Image.fromarray(read_image(image).pixels).save(paths[1], compress_level=1)
            image = self.folder / self.files(item)[1]
        one_drive = image.anchor == paths[0].anchor
        document: dict[str, Any] = {
            "version": "5.5.0",
            "flags": {},
            "shapes": [
                shape for part in outline.parts if (shape := _shape(outline.with_shape(part)))
            ],
            "imagePath": Path(
                os.path.relpath(image, paths[0].parent) if one_drive else image
            ).as_posix(),
            "imageData": None,
            "imageHeight": outline.size[1],
            "imageWidth": outline.size[0],
        }
        paths[0].write_text(json.dumps(document), "ascii")


def _shape(part: Outline) -> dict[str, Any] | None:
    """labelme's polygons cannot have holes, so such a part becomes one of its mask shapes."""
    common: dict[str, Any] = {"label": "lesion", "group_id": None, "description": "", "flags": {}}
    if not part.parts[0].interiors:
        points = shapely.get_coordinates(part.shape)[:-1].tolist()
        return common | {"shape_type": "polygon", "points": points, "mask": None}
    mask = part.to_mask()
    rows, columns = raster.bounds(mask)
    if not rows.stop:
        return None
    Image.fromarray(mask[rows, columns].astype(np.uint8)).save(data := io.BytesIO(), "PNG")
    box = [[columns.start, rows.start], [columns.stop - 1, rows.stop - 1]]
    return common | {
        "shape_type": "mask",
        "points": box,
        "mask": base64.b64encode(data.getvalue()).decode(),
    }


def read(document: dict[str, Any]) -> Outline:
    """Every shape that has an area counts as lesion. Points and lines are passed over."""
    areas, labels = [], set()
    for shape in document["shapes"]:
        points, kind = np.array(shape["points"], float), shape.get("shape_type") or "polygon"
        if kind in ("polygon", "oriented_rectangle"):
            areas.append(enclosed(points))
        elif kind == "rectangle":
            areas.append(shapely.box(*points.min(axis=0), *points.max(axis=0)))
        elif kind == "circle":
            areas.append(shapely.Point(points[0]).buffer(np.linalg.norm(points[1] - points[0]), 64))
        elif kind == "mask":
            patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
            check_size(patch.size)
            area = Outline.from_mask(np.asarray(patch.convert("L"))).shape
            areas.append(shapely.affinity.translate(area, *points[0].astype(int)))
        else:
            continue
        labels.add(shape["label"])
    if len(labels) > 1:
        raise ValueError(
            f"it has several labels ({', '.join(sorted(labels))}). Keep only the lesion's"
        )
    size = int(document["imageWidth"]), int(document["imageHeight"])
    return Outline.empty(size).with_shape(shapely.union_all(areas))
