"""Masks as PNG: one channel, 0 and 255."""

import struct
import zlib
from pathlib import Path

import numpy as np

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline

ENDING = "_segmentation.png"
SOFTWARE = "Dermotrace"
MARK = b"Software\0" + SOFTWARE.encode()
PROPOSAL_MARK = MARK + b" proposal"
EXPORT_MARK = MARK + b" export"


def encode(outline: Outline, *, proposed: bool = False, exported: bool = False) -> bytes:
    """The file's bytes. A model's own mask is marked, so that it is never taken for a physician's.

    So is a reader's `exported` one, so that it is never taken for their reference.

    The rows go straight to zlib. An imaging library would try each of PNG's filters on them,
    which takes several times as long.
    """
    width, height = outline.size
    # One column more, as each row starts with its filter: 0 for none.
    rows = raster.fill(outline.runs + np.array([0, 1, 1]), (1 + width, height)).view(np.uint8)
    rows *= 255
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = [
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0),
        b"tEXt" + (PROPOSAL_MARK if proposed else EXPORT_MARK if exported else MARK),
        b"IDAT" + packer.compress(rows.data) + packer.flush(),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def is_proposal(path: Path) -> bool:
    return PROPOSAL_MARK in _start_of(path)


def is_output(path: Path) -> bool:
    """Whether `segment` or an export of masks wrote it, wherever it has been copied to since."""
    start = _start_of(path)
    return PROPOSAL_MARK in start or EXPORT_MARK in start


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(100)
    except OSError:
        return b""
