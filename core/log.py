"""The log of unexpected errors. It holds no patient data."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from dermotrace.core.home import home

LIMIT_BYTES = 2**20


def log_path() -> Path:
    return home() / "errors.log"


def log_exception(error: BaseException) -> None:
    """The kind of error and the code's lines, but not its message, which may quote a file name."""
    lines = [f"{datetime.now():%Y-%m-%d %H:%M:%S} {type(error).__name__}"]
    for frame in traceback.extract_tb(error.__traceback__):
        lines.append(
            f"  {'/'.join(Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}"
        )
    with suppress(OSError):
        full = log_path().exists() and log_path().stat().st_size > LIMIT_BYTES
        with log_path().open("w" if full else "a", encoding="utf-8") as log:
            print(*lines, sep="\n", file=log)
