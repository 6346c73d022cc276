"""Files that appear whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to; it becomes `path` if the block succeeds.

    A `durable` file is whole even after a power cut, which costs a wait for the disk.
    An `OSError` about the hidden file names `path`, the only one that the user knows.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    try:
        yield partial
        if durable:
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
        _replace(partial, path)
    except OSError as error:
        about_partial = str(partial) in (str(error.filename), str(error.filename2))
        disk_full = error.errno == errno.ENOSPC and not error.filename
        if about_partial or disk_full:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # must not hide why the writing failed
            partial.unlink()


def _replace(partial: Path, path: Path) -> None:
    try:
        partial.replace(path)
    except PermissionError as error:
        # The folder took the hidden file, so the obstacle is the old file.
        cause = (
            "It is open in another program, such as Excel, or is read-only. Close it, and try again"
        )
        raise PermissionError(error.errno, cause, str(path)) from error
