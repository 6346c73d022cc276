"""Text on pictures, in whichever of the computer's fonts have its letters."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, groupby
from pathlib import Path

from PIL import ImageFont
from PIL.ImageDraw import ImageDraw
from PIL.ImageFont import FreeTypeFont

PLAIN_FONTS = (
    "segoeui.ttf",
    "Arial.ttf",
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "LiberationSans-Regular.ttf",
    "Arial Unicode.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "NotoSansCJK-Regular.ttc",
)
"""Those of Windows, macOS and Linux that are tried before any other."""
FONT_FOLDERS = (
    "$WINDIR/Fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
)
UNASSIGNED = "\u0378"


class Lettering:
    """The fonts for one text: a plain one, and others for the letters which that one lacks."""

    def __init__(self, text: str, size: int) -> None:
        self.text = text.replace("\t", " ")
        self.plain = _opened(next(iter(_font_files()), ""), size) or _built_in(size)
        self._fonts: dict[str, FreeTypeFont] = {}
        used = [self.plain]
        for letter in dict.fromkeys(self.text):
            if letter.isascii():
                continue
            font = next((font for font in used if _has(font, letter)), None)
            if not font and (font := _opened(_file_with(letter), size)):
                used.append(font)
            self._fonts[letter] = font or self.plain

    def width(self, line: str) -> float:
        return sum(font.getlength(run) for run, font in self._runs(line))

    def lines(self, width: float) -> Iterator[str]:
        """Of at most `width` pixels, broken at spaces where there are any."""
        for paragraph in self.text.splitlines():
            if self.width(paragraph) <= width:
                yield paragraph
                continue
            line = ""
            for letter in paragraph:
                if line and self.width(line + letter) > width:
                    done, space, rest = line.rpartition(" ")
                    yield done if space else line
                    line = rest if space else ""
                line += letter
            yield line

    def write(self, pen: ImageDraw, left: float, baseline: float, line: str, colour: str) -> None:
        for run, font in self._runs(line):
            pen.text((left, baseline), run, colour, font, "ls")
            left += font.getlength(run)

    def _runs(self, line: str) -> Iterator[tuple[str, FreeTypeFont]]:
        """A space stays in its run if it can, so that words from right to left keep their order."""
        font, fonts = self.plain, []
        for letter in line:
            font = self._fonts.get(letter, font if letter == " " else self.plain)
            fonts.append(font)
        for font, run in groupby(zip(line, fonts, strict=True), lambda pair: pair[1]):
            yield "".join(letter for letter, _ in run), font


def _has(font: FreeTypeFont, letter: str) -> bool:
    return bytes(font.getmask(letter)) != bytes(font.getmask(UNASSIGNED))


@cache
def _file_with(letter: str) -> str:
    for path in _font_files():
        with suppress(OSError):
            if _has(ImageFont.truetype(path, 16), letter):
                return path
    return ""


def _opened(path: str, size: int) -> FreeTypeFont | None:
    with suppress(OSError):
        return ImageFont.truetype(path, size) if path else None
    return None


def _built_in(size: int) -> FreeTypeFont:
    return ImageFont.load_default(size)  # type: ignore[return-value]


@cache
def _font_files() -> list[str]:
    """The plain ones first, and then short names, which are those of a family's regular face."""
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in FONT_FOLDERS)
    files = chain.from_iterable(folder.rglob("*.[otOT][tT][fcFC]") for folder in folders)
    rank = {name.casefold(): number for number, name in enumerate(PLAIN_FONTS)}

    def order(path: Path) -> tuple[int, int, Path]:
        length = len(path.stem.removesuffix("-Regular"))
        return rank.get(path.name.casefold(), len(rank)), length, path

    # macOS's LastResort has a box of its own for every letter.
    return [str(path) for path in sorted(files, key=order) if path.stem != "LastResort"]
