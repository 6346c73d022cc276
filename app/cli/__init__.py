"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path

import typer

from dermotrace.app.cli import fields, masks, models, studies, team, training, window
from dermotrace.app.cli.console import say, use_utf8
from dermotrace.core.errors import UserError, describe
from dermotrace.core.home import version

COMMANDS: dict[str, Callable[..., None]] = {
    "open": window.open_folder,
    "demo": window.demo,
    "segment": masks.segment,
    "score": masks.score,
    "import": studies.import_outlines,
    "fields": fields.import_fields,
    "assign": team.assign,
    "export": studies.export,
    "report": studies.report,
    "finetune": training.finetune,
    "train": training.train,
    "doctor": window.doctor,
}

cli = typer.Typer(
    help=(
        "Outline skin lesions in dermoscopy images. With no command, or just a folder, the "
        "window opens."
    ),
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    cli.command(name)(command)
cli.add_typer(models.cli, name="models")


def main(arguments: list[str] | None = None) -> None:
    multiprocessing.freeze_support()
    use_utf8()
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(version())
        return
    if not arguments or (arguments[0] not in (*COMMANDS, "models") and Path(arguments[0]).exists()):
        arguments = ["open", *arguments]
    try:
        cli(arguments, "dermotrace")
    except (UserError, OSError) as error:
        say(describe(error))
        sys.exit(1)
