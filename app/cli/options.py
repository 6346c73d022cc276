"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folder = Annotated[Path, Argument(help="A folder of images.")]
Reader = Annotated[
    str | None, Option(help="The reader's name. Default: as in the window, or the login.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Reference = Annotated[
    Path | None, Option(help="A folder of reference masks. Default: any that are found.")
]
IncludeEdited = Annotated[
    bool,
    Option("--include-edited", help="Also take outlines that were corrected but not accepted."),
]
