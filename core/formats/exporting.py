"""Writing a study's outlines in one of the formats, with a manifest."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from dermotrace.core.atomic import replacing
from dermotrace.core.batch import each
from dermotrace.core.csv_files import write_csv
from dermotrace.core.errors import UserError
from dermotrace.core.formats.names import Format
from dermotrace.core.formats.writers import writer_for
from dermotrace.core.geometry.measurements import measure
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import manifest
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Proposed
from dermotrace.core.study.reference import MaskFolder, chosen_reference
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study


class AlreadyExported(UserError):
    """The folder holds an earlier export, which is replaced only when the user says so."""


def export(
    study: Study,
    chosen: Sequence[Chosen],
    folder: Path,
    form: Format,
    *,
    replace: bool = False,
    keep_names: bool = False,
    progress: Progress = quietly,
) -> tuple[int, list[str]]:
    """Returns how many outlines were written, and why any others were not."""
    if not chosen:
        raise UserError(
            f"There is nothing to export: {study.reader} has no such outlines here. The readers "
            f"are: {', '.join(study.readers)}."
        )
    folder = folder.resolve()
    writer = writer_for(form)(study, chosen, folder, keep_names)
    table = manifest.path_for(folder, form)
    planned = {*writer.shared, *(file for item in chosen for file in writer.files(item))}
    earlier = manifest.files_in(table)
    _check_free(study, folder, planned, earlier, replace)
    rows: dict[str, dict[str, object]] = {}

    def write(item: Chosen) -> None:
        outline, files = item.outline(), writer.files(item)
        with ExitStack() as stack:
            writer.write(item, outline, [stack.enter_context(replacing(folder / f)) for f in files])
        listed = manifest.SEPARATOR.join([*files, *writer.shared])
        rows[item.name] = writer.describe(item) | _row(study, item, outline) | {"files": listed}

    problems: list[str] = []
    try:
        count = len(list(each(chosen, write, problems, progress)))
        writer.finish()
    except BaseException:
        # What was written stays, whole, and the manifest must go on telling the truth about it.
        done = [] if writer.shared else list(rows.values())
        fresh = {row["files"] for row in done}
        if done:
            write_csv(
                table, [*done, *(r for r in manifest.rows_in(table) if r["files"] not in fresh)]
            )
        raise
    write_csv(table, [rows[item.name] for item in chosen if item.name in rows])
    for file in earlier - manifest.files_in(table):
        (folder / file).unlink(missing_ok=True)
    return count, problems


def _check_free(
    study: Study, folder: Path, planned: set[str], earlier: set[str], replace: bool
) -> None:
    own = {study.folder / name for name in (*study.names, *study.listing.masks)}
    with suppress(UserError):
        if isinstance(reference := chosen_reference(study), MaskFolder):
            own |= set(reference.pairing.masks.values())
    present = sorted(file for file in planned | earlier if (folder / file).exists())
    for file in present:
        if file not in earlier or folder / file in own:
            raise UserError(
                f"{folder / file} is in the way, and may be an image or a reference mask. "
                "Nothing was written. Export to another folder."
            )
    if present and not replace:
        raise AlreadyExported(f"{folder} already holds an earlier export.")


def _row(study: Study, item: Chosen, outline: Outline) -> dict[str, object]:
    spacing, source = study.scale(item.name)
    proposed = item.work.last(Proposed)
    return {
        "reader": "; ".join(work.journal.reader for work, _ in item.sources),
        "time": datetime.fromtimestamp(item.revision.at).astimezone().isoformat(timespec="seconds"),
        "state": item.revision.state,
        "model": proposed.model if proposed else "",
        "edited": "no" if all(work.is_unchanged(last) for work, last in item.sources) else "yes",
        **measure(outline, spacing).as_dict(),
        "scale": source,
    }
