"""Masks as PNG: one channel, 0 and 255."""

from pathlib import Path

from dermotrace.core import png
from dermotrace.core.geometry.outline import Outline

ENDING = "_segmentation.png"
SOFTWARE = "Dermotrace"
MARK = b"Software\0" + SOFTWARE.encode()
PROPOSAL_MARK = MARK + b" proposal"
EXPORT_MARK = MARK + b" export"


def encode(outline: Outline, *, proposed: bool = False, exported: bool = False) -> bytes:
    """The file's bytes. A model's own mask is marked, so that it is never taken for a physician's.

    So is a reader's `exported` one, so that it is never taken for their reference.
    """
    mark = PROPOSAL_MARK if proposed else EXPORT_MARK if exported else MARK
    return png.encode(outline.to_mask(), mark)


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
