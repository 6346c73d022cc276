"""The export of one PNG mask for each image."""

from pathlib import Path

from dermotrace.core.formats import png
from dermotrace.core.formats.writer import Writer
from dermotrace.core.outline import Outline
from dermotrace.core.selection import Chosen


class MaskWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        return [self.stems[item.name] + png.ENDING]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        paths[0].write_bytes(png.encode(outline))
