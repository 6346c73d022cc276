"""Whether a window can open, found out before Qt would abort the process over it."""

import ctypes
import os
import sys

from dermotrace import resources
from dermotrace.core.errors import UserError


def require_display() -> None:
    if sys.platform != "linux" or os.environ.get("QT_QPA_PLATFORM", "xcb") != "xcb":
        return
    if os.environ.get("WAYLAND_DISPLAY"):
        return
    if not os.environ.get("DISPLAY"):
        raise UserError(
            "There is no display, so the window cannot open. To outline images without one, run: "
            "dermotrace segment IMAGES -o MASKS"
        )
    lines = map(str.split, (resources.FOLDER / "qt-libraries.txt").read_text().splitlines())
    if missing := " ".join(package for library, package in lines if not _loads(library)):
        raise UserError(
            f"The window needs some system libraries. Run: sudo apt-get install {missing}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
