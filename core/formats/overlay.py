"""Pictures with the outline drawn on, for notes and slides."""

from pathlib import Path

from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_image
from dermotrace.core.study.selection import Chosen


class OverlayWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        return [f"{self.stems[item.name]}_outline.jpg"]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        pixels = read_image(self.study.folder / item.name).pixels
        paths[0].write_bytes(drawing.jpeg(drawing.drawn(pixels, [(outline, drawing.OUTLINE)]), 92))
