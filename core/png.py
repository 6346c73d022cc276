"""Writing PNG files quickly.

An imaging library tries each of PNG's filters on every row, and compresses with zlib. One fixed
filter and ISA-L take a tenth of the time, for a file of about the same size.
"""

import struct

import numpy as np
from isal import isal_zlib

from dermotrace.core.picture import Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {2: 0, 3: 2}
"""By the array's number of axes: grey, or RGB."""
NO_FILTER, UP_FILTER = 0, 2
"""PNG's numbers for a row as it is, and for its difference from the row above."""


def encode(pixels: Pixels, text: bytes = b"") -> bytes:
    """Encode grey or RGB pixels as a PNG file that holds nothing else, except any `text`.

    `text` is a keyword and its value, with a zero byte between them.
    """
    height, width = pixels.shape[:2]
    header = struct.pack(">2I5B", width, height, 8, COLOUR_TYPES[pixels.ndim], 0, 0, 0)
    chunks = [(b"IHDR", header), *[(b"tEXt", text)] * bool(text), (b"IDAT", _packed(pixels))]
    parts = [SIGNATURE]
    for kind, data in [*chunks, (b"IEND", b"")]:
        checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
        parts += [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
    return b"".join(parts)


def _packed(pixels: Pixels) -> bytes:
    """The compressed rows, each after its filter's number. A mask packs best with no filter."""
    rows = pixels.reshape(len(pixels), -1)
    filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    if pixels.ndim == 2:
        filtered[:, 0], filtered[:, 1:] = NO_FILTER, rows
    else:
        filtered[:, 0], filtered[0, 1:] = UP_FILTER, rows[0]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return isal_zlib.compress(filtered.data, 1)
