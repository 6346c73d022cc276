"""The table of commands."""

from collections.abc import Callable

import typer

from dermotrace.app.cli import fields, masks, models, studies, team, training, window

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
