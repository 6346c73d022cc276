"""How long jobs report, and are stopped."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with how many things are done and how many there are. It may raise `Cancelled`."""


class Cancelled(Exception):
    """The user stopped the job."""


def quietly(_done: int, _total: int) -> None:
    """The `Progress` that reports nothing."""
