"""Numbers in sentences."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 55:
        return counted(5 * max(round(seconds / 5), 1), "second")
    return counted(round(seconds / 60), "minute")
