"""Keep libraries that are under the GPL out of the installers."""

import re
from pathlib import Path

# Dermotrace uses OpenCV only on arrays. These options would link whatever Homebrew has installed.
OPENCV_WITHOUT_VIDEO = " ".join(
    f"-DWITH_{part}=OFF"
    for part in ("FFMPEG", "GSTREAMER", "1394", "AVIF", "JPEGXL", "OPENEXR", "TESSERACT")
)
GPL_LIBRARY = re.compile(r"lib(x26[45]|xvidcore|postproc|vidstab|rubberband|readline|gdbm)\b")
FFMPEG_LIBRARY = re.compile(r"(lib)?(av(codec|util|format)|opencv_videoio_ffmpeg)")


def gpl_libraries(folder: Path) -> list[str]:
    """The names of the known GPL libraries in a folder. FFmpeg says in itself how it was built."""
    return sorted(
        file.name
        for file in folder.rglob("*")
        if file.is_file()
        and (
            GPL_LIBRARY.match(file.name)
            or (FFMPEG_LIBRARY.match(file.name) and b"--enable-gpl" in file.read_bytes())
        )
    )
