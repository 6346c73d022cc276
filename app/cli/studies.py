"""The commands `import`, `export` and `report`, which work on a reader's review of a folder."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dermotrace.app.cli.console import finish, progress_bar, say
from dermotrace.app.cli.options import Folder, IncludeEdited, Reader, Reference
from dermotrace.core.errors import UserError
from dermotrace.core.formats.names import Format
from dermotrace.core.study.take import Take
from dermotrace.core.wording import counted

if TYPE_CHECKING:
    from dermotrace.core.study.reading import ReadingSession
    from dermotrace.core.study.reference import FinalOutlines, OtherReader
    from dermotrace.core.study.study import Study
    from dermotrace.models import Segmenter


def open_study(folder: Path, reader: str | None, *, mention_edited: bool = False) -> "Study":
    from dermotrace.core.storage.journal import NotSaved
    from dermotrace.core.storage.unsaved import retry_unsaved
    from dermotrace.core.study.reading.other_windows import restore_corrections
    from dermotrace.core.study.selection import unaccepted
    from dermotrace.core.study.study import Study
    from dermotrace.core.study.turning import describe_unplaced

    retry_unsaved()
    study = Study.settled(folder, reader)
    restored = restore_corrections(study)
    with suppress(NotSaved):  # it is retried, and the command sees the corrections meanwhile
        study.save()
    for words in study.problems + restored + describe_unplaced(study):
        say(words)
    if not study.names:
        raise UserError(f"{folder} holds no images.")
    if mention_edited and (count := len(unaccepted(study))):
        say(
            f"Left out, as corrected but not accepted: {counted(count, 'outline')}. "
            "--include-edited takes them."
        )
    return study


def import_outlines(
    folder: Folder,
    masks: Annotated[Path, Argument(help="A folder or a file of masks or other tools' outlines.")],
    reader: Reader = None,
    replace: Annotated[
        bool, Option("--replace", help="Also where the reader has already worked.")
    ] = False,
    lesion: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL", help="The label that is the lesion. It may be given several times."
        ),
    ] = None,
    as_readers: Annotated[
        bool, Option("--as-readers", help="Make each annotator a reader of their own.")
    ] = False,
) -> None:
    """Make existing masks a reader's accepted outlines."""
    from dermotrace.core.formats.importing import take
    from dermotrace.core.formats.importing.plan import Plan
    from dermotrace.core.settings import remember_folder
    from dermotrace.core.storage import review_folders

    study = open_study(folder, reader)
    with progress_bar("Importing") as progress:
        plan = Plan.read(study, masks, progress)
        choice = plan.choose(lesion or (), as_readers=as_readers)
        result = take(study, choice, replace=replace, progress=progress)
    remember_folder(study.folder)
    if not review_folders.is_writable(study.folder):
        say(f"{folder} is read-only, so the work is kept in {study.review_folder}.")
    for note in result.notes:
        say(note)
    readers = ", ".join(result.readers) or study.reader
    print(f"Imported {counted(result.count, 'outline')} for {readers}.")
    if choice.unclear:
        result.problems.append("--lesion LABEL says which label is the lesion.")
    if result.problems and plan.annotators and not as_readers:
        result.problems.append(f"--as-readers imports them for {', '.join(plan.annotators)}.")
    kept = [
        f"{name} keeps the reader's own work. --replace imports over it." for name in result.kept
    ]
    finish(result.problems + kept)


def export(
    folder: Folder,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    reader: Reader = None,
    form: Annotated[Format, Option("--format")] = Format.PNG,
    take: Annotated[
        Take,
        Option(help="approved: by a second reader. majority, staple: of all. final: adjudicated."),
    ] = Take.ACCEPTED,
    include_edited: IncludeEdited = False,
    replace: Annotated[bool, Option("--replace", help="Replace an earlier export there.")] = False,
    keep_names: Annotated[
        bool, Option("--keep-names", help="Name a dataset's files as the images.")
    ] = False,
) -> None:
    """Write accepted outlines, with a manifest."""
    from dermotrace.core.formats import exporting
    from dermotrace.core.study.reading import ReadingSession

    study = open_study(folder, reader, mention_edited=not include_edited)
    session = ReadingSession.resume(study)
    chosen = session.select(take, edited=include_edited)
    if session.blind and take not in (Take.ACCEPTED, Take.APPROVED):
        say(_why_hidden(session))
    try:
        with progress_bar("Exporting") as progress:
            count, problems = exporting.export(
                study,
                chosen,
                output,
                form,
                replace=replace,
                keep_names=keep_names,
                progress=progress,
            )
    except exporting.AlreadyExported as error:
        raise UserError(f"{error} Add --replace to replace it.") from error
    print(f"Exported {counted(count, 'outline')} to {output}.")
    finish(problems)


def report(
    folder: Folder,
    output: Annotated[
        Path, Option("--output", "-o", help="The HTML file. CSV tables are written beside it.")
    ],
    reader: Reader = None,
    reference: Reference = None,
    against: Annotated[
        str | None,
        Option(help="Take this reader's outlines, or the `final` ones, as the reference."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also give scores for each value of this field. Repeatable."),
    ] = None,
    compare: Annotated[
        list[str] | None,
        Option(metavar="MODEL", help="Also score this model, by name or file. Repeatable."),
    ] = None,
) -> None:
    """Write the study's figures as one web page, with tables of every image beside it."""
    from dermotrace import models
    from dermotrace.core.analysis.report import make_report
    from dermotrace.core.batch import THREADS
    from dermotrace.core.study.reading import ReadingSession
    from dermotrace.core.study.reference import MaskFolder, chosen_reference
    from dermotrace.models import library
    from dermotrace.models.card import model_hash

    if reference and against:
        raise UserError("Give either --reference or --against, not both.")
    study = open_study(folder, reader)
    has_work = any(work.is_begun for work in study.works().values())
    asking, viewer = ReadingSession.resume(study), None
    if asking.blind or any(map(asking.hides_proposal, study.names)):
        say(_why_hidden(asking))
    elif reader is None and not has_work and study.colleagues and not asking.coordinates:
        study, viewer = open_study(folder, study.colleagues[0]), asking
        say(
            f"You have no work here, so this is the report for {study.reader}. --reader names "
            "another."
        )
    masks = MaskFolder(study, reference) if reference else None
    truth = _named_reference(study, against) if against else masks or chosen_reference(study)
    model = library.for_study(study)
    session = ReadingSession.resume(study, truth)
    session.model = model_hash(model)

    @cache
    def load(name: str | Path) -> "Segmenter":
        import torch

        torch.set_num_threads(1)  # each image has a thread of its own
        return models.Segmenter.load(name)

    rivals, names = [], library.names_by_hash()
    for name in compare or ():
        rivals.append(rival := load(name))
        names.setdefault(rival.hash, Path(name).stem)
    with progress_bar("Scoring") as progress:
        problems = make_report(
            session,
            lambda: load(model),
            names,
            output,
            progress,
            by=by or (),
            rivals=rivals,
            viewer=viewer,
            threads=THREADS,
        )
    print(f"Wrote {output} and {output.with_suffix('.csv')}.")
    finish(dict.fromkeys(problems))


def _why_hidden(session: "ReadingSession") -> str:
    rules, reader = session.study.rules, session.study.reader
    if not session.blind:
        until = "it is closed" if rules.until_closed else "they have accepted the image"
        return f"The study's rules hide proposals, and so scores, from {reader} until {until}."
    is_by_rule = rules.blind and session.is_bound
    if is_by_rule and rules.until_closed:
        return f"The study's rules hide scores and colleagues from {reader} until it is closed."
    words = f"Blind reading is on, so only the images that {reader} has accepted are included."
    return words + " The window's Study menu turns it off." * (not is_by_rule)


def _named_reference(study: "Study", name: str) -> "OtherReader | FinalOutlines":
    from dermotrace.core.study.reference import FinalOutlines, OtherReader

    if works := study.works(name):
        return OtherReader(study, next(iter(works.values())).journal.reader)
    if name.casefold() == Take.FINAL:
        return FinalOutlines(study)
    raise UserError(f"{name} has no work here. The readers are: {', '.join(study.readers)}.")
