"""The command `fields`, which reads the clinic's own table into a study."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dermotrace.app.cli.console import say
from dermotrace.app.cli.options import Folder, Reader
from dermotrace.app.cli.studies import open_study
from dermotrace.core.errors import UserError
from dermotrace.core.wording import counted

MOST_LISTED = 50
Role = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Default: guessed from the headers. none says there is none."),
]


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def import_fields(
    folder: Folder,
    table: Annotated[Path, Argument(help="A CSV or Excel file with a row for each image.")],
    reader: Reader = None,
    patient: Role = None,
    lesion: Role = None,
    date: Role = None,
    dates: Annotated[
        DateOrder | None, Option(help="How to read 01/02/2024, if the table does not show it.")
    ] = None,
    image_column: Annotated[
        str, Option(metavar="COLUMN", help="Default: the one whose values name the images.")
    ] = "",
    sheet: Annotated[str, Option(help="Default: the one that names most images.")] = "",
    encoding: Annotated[
        str, Option(help="A CSV file's code page, such as cp1250, if its letters leave doubt.")
    ] = "",
) -> None:
    """Make a table's columns the images' fields, such as patient and diagnosis."""
    from dermotrace.core.study import fields
    from dermotrace.core.study.reading import ReadingSession

    study = open_study(folder, reader)
    try:
        read = fields.read_table(
            table,
            study.folder,
            study.names,
            sheet=sheet,
            image_column=image_column,
            encoding=encoding,
        )
    except fields.AmbiguousTable as doubt:
        option = doubt.option.replace("_", "-")
        answers = (
            f'\n  --{option} "{value}"' + f"  {words}" * (words != value)
            for value, words in doubt.choices.items()
        )
        raise UserError(f"{doubt.question} Add one of:{''.join(answers)}") from doubt
    if not read.columns:
        raise UserError(f"{table.name} has nothing but the images' names.")
    guessed, own = read.roles_beside(fields.fields_of(study)), fields.Fields(read.columns)
    roles = fields.Roles(
        *(
            guess if given is None else "" if given in ("", "none") else own.column(given)
            for given, guess in zip((patient, lesion, date), guessed, strict=True)
        )
    )
    try:
        step = fields.import_table(
            study, read, roles, dates == DateOrder.DAY_FIRST if dates else None
        )
    except fields.AmbiguousDates as error:
        raise UserError(
            f"{error} Add --dates day-first or --dates month-first. Nothing was imported."
        ) from error
    session = ReadingSession(study)
    session.perform(step)
    session.save()
    print(
        f"Imported {counted(len(read.columns), 'field')} for {len(read.images):,} of "
        f"{counted(len(study.names), 'image')}, named in the column {read.image_column}: "
        f"{', '.join(read.columns)}."
    )
    print(" ".join(f"{role.title()}: {own or 'none'}." for role, own in roles._asdict().items()))
    if read.other_sheets:
        say(f"That is the sheet {read.sheet}. --sheet reads {' or '.join(read.other_sheets)}.")
    for title, lines in read.remarks(roles).items():
        say(f"{title}: {len(lines):,}")
        for line in lines[:MOST_LISTED] + ["…"] * (len(lines) > MOST_LISTED):
            say(f"  {line}")
