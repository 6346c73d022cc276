"""CVAT's XML for images: one file for all of them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import Found, NotOutlines, Regions, Target
from dermotrace.core.formats.shapes import Shapes, from_runs, points_in, size_in
from dermotrace.core.picture import check_size


def find(path: Path, blank: list[str]) -> Iterator[Found]:
    """The images on which nothing was drawn go to `blank`: nobody may have looked at them."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise Flaw(f"its XML breaks at line {error.position[0]}. Export it again") from error
    if root.tag != "annotations":
        raise NotOutlines("XML that is not CVAT's")
    if root.find("track") is not None:
        raise Flaw("it is CVAT's format for video. Export it as “CVAT for images”")
    declared = [name.text or "" for name in root.iterfind("meta//label/name")]
    for image in root.iterfind("image"):
        if any(shape.tag != "tag" for shape in image):
            yield Found(path, partial(_regions, image, declared), image.attrib["name"])
        else:
            blank.append(image.attrib["name"])


def _regions(image: Element, declared: list[str], target: Target) -> Regions:
    shapes = Shapes(size_in(image.get("width"), image.get("height"), target.size), declared)
    for shape in sorted(image, key=lambda shape: int(shape.get("z_order", 0))):
        label, given = shape.get("label"), shape.attrib
        if shape.tag in ("polygon", "polyline"):
            points = points_in([pair.split(",") for pair in given["points"].split(";")])
            (shapes.polygon if shape.tag == "polygon" else shapes.line)(label, points)
        elif shape.tag == "ellipse":
            centre, radii = (given["cx"], given["cy"]), (given["rx"], given["ry"])
            shapes.ellipse(label, centre, radii, float(given.get("rotation", 0)))
        elif shape.tag == "mask":
            width, height = check_size((int(given["width"]), int(given["height"])))
            mask = from_runs(given["rle"].split(","), width * height).reshape(height, width)
            shapes.pixels(label, mask, int(given["left"]), int(given["top"]))
        elif shape.tag == "box":
            shapes.box(label)
        elif shape.tag in ("points", "tag", "skeleton", "cuboid"):
            shapes.mark(label, "point" if shape.tag == "points" else shape.tag)
        else:
            shapes.unknown(label, shape.tag)
    return shapes.regions()
