"""Checking that only a file that Dermotrace wrote is replaced."""

import re
from pathlib import Path

from dermotrace.core.errors import UserError


def check_replaceable(path: Path, mark: re.Pattern[bytes], kind: str, within: int = 4096) -> None:
    """Raise if `path` is taken by something whose first `within` bytes do not match `mark`."""
    if path.is_file() or path.is_dir():
        with path.open("rb") as file:
            if not mark.match(file.read(within)):
                raise in_the_way(path, kind)


def in_the_way(path: Path, kind: str) -> UserError:
    return UserError(
        f"{path} is in the way, and is not {kind}. Nothing was written. Choose another name."
    )
