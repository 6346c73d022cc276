"""Numbers and lists in sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    """As in "Ann, Bob and Cy"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def duration(seconds: float) -> str:
    if seconds < 55:
        return counted(5 * max(round(seconds / 5), 1), "second")
    return counted(round(seconds / 60), "minute")
