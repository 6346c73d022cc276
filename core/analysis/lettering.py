"""Text on pictures, in whichever of the computer's fonts has its letters."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from PIL import ImageFont
from PIL.ImageFont import FreeTypeFont

FONTS = (
    "segoeui.ttf",
    "Arial.ttf",
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "LiberationSans-Regular.ttf",
    "Arial Unicode.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttc",
    "Nirmala.ttf",
    "LeelawUI.ttf",
    "NotoSansCJK-Regular.ttc",
)
"""Those of Windows, macOS and Linux, first for European scripts and then for others."""
UNASSIGNED = "\u0378"


def font_for(text: str, size: int) -> FreeTypeFont:
    """The first font that has all the text's letters, or else the one that has most."""
    best, fewest = None, len(text) + 1
    for path in filter(None, map(_found, FONTS)):
        font = ImageFont.truetype(path, size)
        box = bytes(font.getmask(UNASSIGNED))
        lacking = sum(bytes(font.getmask(letter)) == box for letter in set(text) if letter > "~")
        if not lacking:
            return font
        if lacking < fewest:
            best, fewest = font, lacking
    return best or ImageFont.load_default(size)  # type: ignore[return-value]


def wrapped(text: str, font: FreeTypeFont, width: float) -> Iterator[str]:
    """Lines of at most `width` pixels, broken at spaces where there are any."""
    for paragraph in text.splitlines():
        line = ""
        for letter in paragraph:
            if line and font.getlength(line + letter) > width:
                done, space, rest = line.rpartition(" ")
                yield done if space else line
                line = rest if space else ""
            line += letter
        yield line


@cache
def _found(name: str) -> str | None:
    """Pillow searches the system's font folders, which is slow."""
    with suppress(OSError):
        return str(ImageFont.truetype(name).path)
    return None
