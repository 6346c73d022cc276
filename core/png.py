"""Writing PNG files quickly.

An imaging library tries each of PNG's filters on every row, and compresses with zlib. One fixed
filter and ISA-L take a tenth of the time, for a file of about the same size.
"""

import struct

import numpy as np
from isal import isal_zlib

from dermotrace.core.picture import Mask, Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {2: 0, 3: 2}
"""By the array's number of axes: grey, or RGB."""
NO_FILTER, UP_FILTER = 0, 2
"""PNG's numbers for a row as it is, and for its difference from the row above."""
STRIP_ROWS = 64


def encode(pixels: Pixels | Mask, text: bytes = b"") -> bytes:
    """Encode grey or RGB pixels as a PNG file that holds nothing else, except any `text`.

    Booleans become 0 and 255. `text` is a keyword and its value, with a zero byte between them.
    """
    height, width = pixels.shape[:2]
    header = struct.pack(">2I5B", width, height, 8, COLOUR_TYPES[pixels.ndim], 0, 0, 0)
    chunks = [(b"IHDR", header), *[(b"tEXt", text)] * bool(text), (b"IDAT", _packed(pixels))]
    parts = [SIGNATURE]
    for kind, data in [*chunks, (b"IEND", b"")]:
        checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
        parts += [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
    return b"".join(parts)


def _packed(pixels: Pixels | Mask) -> bytes:
    """The compressed rows, each after its filter's number. A few at a time stay in the cache."""
    rows, packer, parts = pixels.reshape(len(pixels), -1), isal_zlib.compressobj(1), []
    room, above = np.empty((STRIP_ROWS, 1 + rows.shape[1]), np.uint8), np.zeros_like(rows[0])
    for top in range(0, len(rows), STRIP_ROWS):
        strip = rows[top : top + STRIP_ROWS]
        filtered = room[: len(strip)]
        if pixels.ndim == 2:  # a mask packs best as it is
            filtered[:, 0] = NO_FILTER
            np.multiply(strip, np.uint8(255 if strip.dtype == bool else 1), out=filtered[:, 1:])
        else:
            filtered[:, 0], filtered[0, 1:], above = UP_FILTER, strip[0] - above, strip[-1]
            np.subtract(strip[1:], strip[:-1], out=filtered[1:, 1:])
        parts.append(packer.compress(filtered.data))
    return b"".join([*parts, packer.flush()])
