"""Checks that a command replaces only a file that Dermotrace wrote."""

import re
from pathlib import Path

from dermotrace.core.errors import UserError

MARK_BYTES = 4096


def check_replaceable(path: Path, mark: re.Pattern[bytes], kind: str) -> None:
    """Raise if there is a file at `path` that does not start with `mark`, and so is not `kind`."""
    if path.is_file():
        with path.open("rb") as file:
            if not mark.match(file.read(MARK_BYTES)):
                raise _in_the_way(path, kind)


def check_model_replaceable(path: Path) -> None:
    """Raise if there is a file at `path` that is not a Dermotrace model."""
    from dermotrace.models.card import read_card

    if path.is_file():
        try:
            read_card(path)
        except UserError as error:
            raise _in_the_way(path, "a Dermotrace model") from error


def _in_the_way(path: Path, kind: str) -> UserError:
    return UserError(
        f"{path} is in the way, and is not {kind}. Nothing was written. Choose another name."
    )
