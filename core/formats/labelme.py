"""labelme's JSON: one file for each image."""

import base64
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import BY_MODEL, Found, Regions, Target
from dermotrace.core.formats.shapes import Shapes, no_lesion, points_in, size_in, with_absent
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, valid_area
from dermotrace.core.images.file_names import suffix
from dermotrace.core.images.lesion_label import LESION, quoted, says_no_lesion
from dermotrace.core.picture import Size, check_size
from dermotrace.core.study.selection import Chosen

OPENED_BY_LABELME = ("jpg", "jpeg", "png", "bmp", "tif", "tiff")
ABSENT = "absent: "
"""How the flag begins for a label that was looked for, and not found."""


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
            self.write_picture(item, paths[1])
            image = self.folder / self.files(item)[1]
        one_drive = image.anchor == paths[0].anchor
        labels = self.labels(item)
        absent = [name for name, own in {LESION: outline, **labels}.items() if own.is_empty]
        flags = [BY_MODEL] * item.by_model + [ABSENT + name for name in absent if labels]
        document: dict[str, Any] = {
            "version": "5.5.0",
            "flags": dict.fromkeys(flags, True),
            "shapes": [
                shape
                for name, own in {LESION: outline, **labels}.items()
                for part in own.parts
                if (shape := _shape(name, own.with_shape(part)))
            ],
            "imagePath": Path(
                os.path.relpath(image, paths[0].parent) if one_drive else image
            ).as_posix(),
            "imageData": None,
            "imageHeight": outline.size[1],
            "imageWidth": outline.size[0],
        }
        paths[0].write_text(json.dumps(document), "ascii")


def _shape(label: str, part: Outline) -> dict[str, Any] | None:
    """labelme's polygons cannot have holes, so such a part becomes one of its mask shapes."""
    common: dict[str, Any] = {"label": label, "group_id": None, "description": "", "flags": {}}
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


def find(path: Path, document: dict[str, Any]) -> Found:
    """The file is read again when its turn comes, as it may hold a whole image too."""
    mentions = str(document.get("imagePath") or "")
    return Found(
        path, lambda target: _regions(json.loads(path.read_bytes()), target), mentions=mentions
    )


def _regions(document: dict[str, Any], target: Target) -> Regions:
    size = size_in(document.get("imageWidth"), document.get("imageHeight"), target.size)
    regions, flags = _drawn(document, size), document.get("flags")
    ticked = [flag for flag, on in flags.items() if on is True] if isinstance(flags, dict) else []
    absent = [flag.removeprefix(ABSENT) for flag in ticked if flag.startswith(ABSENT)]
    classes = [flag for flag in ticked if flag != BY_MODEL and not flag.startswith(ABSENT)]
    if classes and not document["shapes"] and not any(map(says_no_lesion, classes)):
        raise Flaw(f"it has only flags, {quoted(classes)}, and no shape. Draw the lesion in it")
    regions.by_model = BY_MODEL in ticked
    return with_absent(regions, size, absent) if absent else regions


def _drawn(document: dict[str, Any], size: Size) -> Regions:
    if not isinstance(document["shapes"], list):
        raise Flaw("its “shapes” are not a list. Save it again from labelme")
    if not document["shapes"]:
        return no_lesion(size)
    shapes = Shapes(size)
    for shape in document["shapes"]:
        label, points = shape.get("label"), points_in(shape["points"])
        kind = str(shape.get("shape_type") or "polygon").strip().lower()
        if kind in ("polygon", "oriented_rectangle"):
            shapes.polygon(label, points)
        elif kind == "linestrip":
            shapes.line(label, points)
        elif kind == "rectangle":
            corners = *points.min(axis=0), *points.max(axis=0)
            shapes.rectangle(label, valid_area(shapely.box(*corners)))
        elif kind == "circle":
            shapes.ellipse(label, points[0], [np.linalg.norm(points[-1] - points[0])] * 2)
        elif kind == "mask":
            patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
            check_size(patch.size)
            shapes.pixels(label, np.asarray(patch.convert("L")) > 0, *points[0].astype(int))
        elif kind in ("line", "point", "points"):
            shapes.mark(label, kind.removesuffix("s"))
        else:
            shapes.unknown(label, kind)
    return shapes.regions()
