"""Messages and progress bars, all on stderr."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dermotrace.core.progress import Progress, quietly


def use_utf8() -> None:
    """Let any name be printed. Windows gives a file or a pipe an encoding that lacks most."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar with the time left, shown only in a terminal."""
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task(label, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def finish(problems: Iterable[str]) -> None:
    """Name each file that a batch had to leave out. If there are any, the exit status is 1."""
    problems = list(problems)
    for problem in problems:
        say(problem)
    if problems:
        sys.exit(1)
