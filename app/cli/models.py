"""The command `models`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dermotrace.app.cli.console import progress_bar
from dermotrace.app.cli.options import Reader
from dermotrace.app.cli.overwriting import check_model_replaceable

cli = Typer(help="The library of models.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, Argument(help="A model's name, as `list` shows it.")]


@cli.command("list")
def list_models() -> None:
    """Show every model. A star marks the one in use."""
    from dermotrace.models import library

    in_use = library.in_use()
    rows: list[tuple[str, ...]] = [("", *library.COLUMNS)]
    rows += [("*" if entry == in_use else "", *entry.facts()) for entry in library.entries()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@cli.command()
def use(name: Name) -> None:
    """Outline with this model from now on."""
    from dermotrace.models import library

    print(f"The model in use is {library.use(name).name}.")


@cli.command()
def get(
    name: Annotated[str, Argument(help="dinov2, or ddn to train one.")],
    source: Annotated[
        Path | None, Option("--from", help="Take it from this folder instead.")
    ] = None,
) -> None:
    """Download the pretrained encoder that a network needs. Nothing else uses the network."""
    from dermotrace.models.encoders import encoder_for

    encoder_for(name).get(source)
    print(f"The encoder for {name} is ready.")


@cli.command()
def add(file: Annotated[Path, Argument(help="A model file.")], reader: Reader = None) -> None:
    """Add a colleague's model, and check it against the one in use on your outlines."""
    from dermotrace.core.settings import default_reader, folders_present
    from dermotrace.models import library
    from dermotrace.models.tuning.finetune import tune
    from dermotrace.models.tuning.outcome import Request

    request = Request(folders_present(), reader or default_reader(), candidate=file)
    with progress_bar("Checking") as progress:
        outcome = tune(request, lambda status: progress(int(100 * status.share), 100))
    entry = library.take_in(file.read_bytes(), library.ADDED, file.stem)
    print(f"Added {entry.name}. {outcome.reason}\nTo use it: dermotrace models use {entry.name}")


@cli.command()
def save(
    name: Name,
    file: Annotated[Path | None, Argument(help="Default: its name, in this folder.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The same as FILE.")] = None,
) -> None:
    """Write a model to one file. It holds no file names and no patient data."""
    from dermotrace.models import library

    target = file or output or Path()
    if target.is_dir():
        target /= library.find(name).path.name
    check_model_replaceable(target)
    print(f"Wrote {library.save(name, target)}.")


@cli.command()
def remove(name: Name) -> None:
    """Delete a fine-tuned or added model."""
    from dermotrace.models import library

    library.remove(name)
    print(f"Removed {name}.")
