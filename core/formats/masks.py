"""The export of one PNG mask for each image."""

from pathlib import Path

from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import mask_png
from dermotrace.core.study.selection import Chosen


class MaskWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        return [self.stems[item.name] + mask_png.ENDING]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        paths[0].write_bytes(mask_png.encode(outline))
