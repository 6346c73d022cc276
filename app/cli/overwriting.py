"""The check that a command replaces only a model that Dermotrace wrote."""

from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.overwriting import in_the_way


def check_model_replaceable(path: Path) -> None:
    """Raise if there is a file at `path` that is not a Dermotrace model."""
    from dermotrace.models.card import read_card

    if path.is_file():
        try:
            read_card(path)
        except UserError as error:
            raise in_the_way(path, "a Dermotrace model") from error
