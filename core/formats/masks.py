"""Picture files that hold a mask: one for each image."""

from functools import partial
from pathlib import Path

from dermotrace.core.formats.found import Found, Regions, Target
from dermotrace.core.formats.shapes import no_lesion
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import mask_png
from dermotrace.core.images.masks import LabelledMask, read_labels
from dermotrace.core.study.labels.attribute_masks import read_attribute
from dermotrace.core.study.selection import Chosen


class MaskWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        stem = self.stems[item.name]
        return [stem + mask_png.ENDING, *self.attribute_files(item, stem)]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        paths[0].write_bytes(mask_png.encode(outline, proposed=item.by_model, exported=True))
        self.write_attributes(item, paths[1:])


def find(path: Path) -> Found:
    return Found(path, partial(_regions, path))


def find_attribute(path: Path, label: str) -> Found:
    """The mask of one label other than the lesion. An empty one says that it is absent."""

    def load(_target: Target) -> Regions:
        return Regions({label: Outline.from_mask(read_attribute(path))})

    return Found(path, load, attribute=True)


def regions_of(found: LabelledMask) -> Regions:
    if not found.masks:
        return no_lesion(found.size)
    outlines = {label: Outline.from_mask(mask) for label, mask in found.masks.items()}
    return Regions(outlines, numbered=found.numbered, declared=found.declared)


def _regions(path: Path, target: Target) -> Regions:
    regions = regions_of(read_labels(path, target.path))
    regions.by_model = mask_png.is_proposal(path)
    return regions
