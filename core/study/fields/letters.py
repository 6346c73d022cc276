"""The text of a CSV file, which does not say what alphabet it was saved in."""

import math
import re
from itertools import islice

from dermotrace.core.errors import UserError
from dermotrace.core.study.fields.questions import ENCODING, AmbiguousTable

ENCODINGS = {
    "utf_8": "Unicode",
    "utf_16": "Unicode",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "mac_roman": "Western European, Mac",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gbk": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}
"""The encodings in which Excel saves text, with the words that the user is shown."""
CERTAIN = ({"utf_8"}, {"utf_16"}, {"cp1252", "cp1250", "cp1254", "cp1257"})
"""A text is beyond doubt if it is Unicode, or the same in every Latin code page of Windows."""
FOREIGN_WORD = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f][^\s,;|\"]{0,12}")


def text_of(data: bytes, name: str, encoding: str = "") -> str:
    """The text of the file called `name`.

    Raises
    ------
    AmbiguousTable
        No `encoding` is given, and its letters depend on which is meant.
    """
    from charset_normalizer import from_bytes  # the window starts sooner without it

    allowed = [encoding] if encoding else list(ENCODINGS)
    readings = from_bytes(data, cp_isolation=allowed, threshold=math.inf)
    texts = {own: reading for reading in readings for own in reading.could_be_from_charset}
    certain = [
        reading
        for reading in readings
        if encoding or any(group <= set(reading.could_be_from_charset) for group in CERTAIN)
    ]
    if not texts or "\0" in str((certain or readings)[0]):
        what = f"is not text in the encoding {encoding}" if encoding else "is not a table"
        raise UserError(f"{name} {what}. Save it as .xlsx, or as CSV UTF-8.")
    if certain:
        return str(certain[0])
    raise AmbiguousTable(
        f"{name} does not say which alphabet it was saved in, and its letters depend on that.",
        "Which of these is spelled right?",
        "Save it as .xlsx, or as CSV UTF-8.",
        ENCODING,
        {own: f"{ENCODINGS[own]}: {_sample(str(texts[own]))}" for own in allowed if own in texts},
    )


def _sample(text: str) -> str:
    words = dict.fromkeys(found[0] for found in islice(FOREIGN_WORD.finditer(text), 100))
    return ", ".join(islice(words, 4))
