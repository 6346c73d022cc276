"""Whether a window can open, found out before Qt would abort the process over it."""

import ctypes
import os
import sys

from dermotrace.core.errors import UserError

X11_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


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
    if missing := [package for library, package in X11_LIBRARIES.items() if not _loads(library)]:
        raise UserError(
            f"The window needs some system libraries. Run: sudo apt install {' '.join(missing)}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
