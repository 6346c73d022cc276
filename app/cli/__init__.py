"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import sys
from pathlib import Path

from dermotrace.app.cli.console import say, use_utf8
from dermotrace.app.cli.launching import open_window
from dermotrace.core.errors import UserError, describe
from dermotrace.core.home import version

COMMAND_NAMES = (
    "open", "demo", "segment", "score", "import", "fields", "assign", "export", "report",
    "finetune", "train", "doctor", "models",
)  # fmt: skip
"""Known here, so that the window can open without the wait for the parser of commands."""


def main(arguments: list[str] | None = None) -> None:
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    use_utf8()
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(version())
        return
    first = arguments[0] if arguments else "."
    try:
        opens = first not in COMMAND_NAMES and not first.startswith("-") and Path(first).exists()
        if opens and len(arguments) <= 1:
            sys.exit(open_window(Path(first) if arguments else None))
        from dermotrace.app.cli.commands import cli

        cli(["open", *arguments] if opens else arguments, "dermotrace")
    except (UserError, OSError) as error:
        say(describe(error))
        sys.exit(1)
