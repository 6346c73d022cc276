"""Writing a study's outlines in one of the formats, with a manifest."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from dermotrace.core.atomic import replacing
from dermotrace.core.batch import each
from dermotrace.core.csv_files import write_csv
from dermotrace.core.errors import UserError
from dermotrace.core.formats.dataset import DatasetWriter
from dermotrace.core.formats.names import Format
from dermotrace.core.formats.writers import writer_for
from dermotrace.core.geometry.lesions import size_columns
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.geometry.overlap import share_of
from dermotrace.core.images import manifest
from dermotrace.core.picture import Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Proposed
from dermotrace.core.study.labels import slug
from dermotrace.core.study.reference import MaskFolder, chosen_reference
from dermotrace.core.study.selection import Chosen, check_untouched, unreadable, verified
from dermotrace.core.study.study import Study

PARTIAL = f".{'[0-9a-f]' * 12}.partial*"
"""The hidden files that `replacing` leaves behind when it is killed."""
BARRED = (
    "is left out: it has been trained on, and also belongs with the held-out images, as the same "
    "picture or patient."
)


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
    """Write the chosen outlines, each checked against its picture, and their manifest.

    Returns how many were written, and why any others were not. With `replace`, an earlier export's
    files are replaced or removed, except those of an image that could not be written this time.
    """
    if not chosen:
        raise UserError(
            f"There is nothing to export: {study.reader} has no such outlines here. The readers "
            f"are: {', '.join(study.readers)}."
        )
    study.follow_rename()
    folder, problems = folder.resolve(), list[str]()
    sound = verified(study, chosen, problems, lambda *_: progress(0, len(chosen)))
    if not sound:
        return 0, problems
    checked = {item.work for item in sound}
    unread = [c for c in chosen if c.work not in checked and c.work in study.works_on(c.name)]
    readers = {work.journal.reader for item in chosen for work, _ in item.sources}
    unread += unreadable(study, readers, problems)
    writer = writer_for(form)(study, [*sound, *unread], folder, keep_names)
    if isinstance(writer, DatasetWriter):
        problems += [f"{name} {BARRED}" for name in sorted(writer.barred)]
        sound = [item for item in sound if item.name not in writer.barred]
    table, unfinished = manifest.path_for(folder, form), manifest.unfinished_path_for(folder, form)
    planned = {*writer.shared, *(file for item in sound for file in writer.files(item))}
    earlier_rows, interrupted = manifest.rows_in(table), manifest.files_in(unfinished)
    finished = manifest.files_in(table)
    earlier = finished | interrupted
    _check_free(study, folder, planned, earlier, replace)
    # Listed before they exist, so that the files of a killed export are still known as ours.
    write_csv(unfinished, [{"files": manifest.files_cell([f])} for f in sorted(planned | earlier)])
    for directory in {(folder / file).parent for file in interrupted}:
        for partial in directory.glob(PARTIAL):
            partial.unlink()
    rows: dict[str, dict[str, object]] = {}

    def write(item: Chosen) -> None:
        outline, files = item.outline(), writer.files(item)
        listed = manifest.files_cell([*files, *writer.shared])
        row = writer.describe(item) | _row(study, item, outline)
        row |= _label_columns(writer.labels(item), outline, study.scale(item.name)[0])
        if not isinstance(writer, DatasetWriter):  # a note may name the patient
            row["note"] = "; ".join(work.note for work, _ in item.sources if work.note)
        row["files"] = listed
        check_untouched(study, item)
        with ExitStack() as stack:
            writer.write(item, outline, [stack.enter_context(replacing(folder / f)) for f in files])
            if files:
                check_untouched(study, item)
        rows[item.name] = row

    try:
        count = len(list(each(sound, write, problems, progress)))
        failed = [*unread, *(item for item in sound if item.name not in rows)]
        if earlier_rows and failed and writer.has_one_file_of_outlines:
            raise UserError(
                f"{problems[0]} The earlier export in {folder} is left as it was, since the new "
                "one would lack that outline."
            )
        for item in failed:
            if finished.intersection(writer.files(item)):
                writer.keep(item)
        writer.finish()
    except BaseException:
        # What was written stays, whole, and the manifest must go on telling the truth about it.
        if rows and not writer.shared:
            fresh = {row["files"] for row in rows.values()}
            write_csv(
                table, [*rows.values(), *(r for r in earlier_rows if r["files"] not in fresh)]
            )
        if not interrupted and not any(
            (folder / f).exists() for f in planned - manifest.files_in(table)
        ):
            unfinished.unlink()
        raise
    spared = {file for item in failed for file in writer.files(item)}
    kept = [row for row in earlier_rows if spared.intersection(manifest.files_of(row))]
    write_csv(table, [*(rows[item.name] for item in sound if item.name in rows), *kept])
    for file in earlier - manifest.files_in(table):
        (folder / file).unlink(missing_ok=True)
    unfinished.unlink()
    study.index.flush()
    return count, problems


def _check_free(
    study: Study, folder: Path, planned: set[str], earlier: set[str], replace: bool
) -> None:
    own = {
        study.folder / name
        for name in (*study.names, *study.listing.masks, *study.listing.attributes)
    }
    with suppress(UserError):
        if isinstance(reference := chosen_reference(study), MaskFolder):
            own |= {*reference.pairing.masks.values(), *reference.attributes.files}
    present = sorted(file for file in planned | earlier if (folder / file).exists())
    for file in present:
        if file not in earlier or folder / file in own:
            raise UserError(
                f"{folder / file} is in the way, and may be an image or a reference mask. "
                "Nothing was exported. Export to another folder."
            )
    if present and not replace:
        raise AlreadyExported(f"{folder} already holds an earlier export.")


def _row(study: Study, item: Chosen, outline: Outline) -> dict[str, object]:
    spacing, source = study.scale(item.name)
    proposed = item.work.last(Proposed)
    return {
        "reader": "; ".join(work.journal.reader for work, _ in item.sources),
        **(
            {"source": item.final.source, "adjudicator": item.final.adjudicator}
            if item.final
            else {}
        ),
        "time": datetime.fromtimestamp(item.revision.at).astimezone().isoformat(timespec="seconds"),
        "state": item.revision.state,
        "model": proposed.model if proposed else "",
        "origin": "; ".join(work.origin(revision) for work, revision in item.sources),
        "edited": "no" if all(work.is_unchanged(last) for work, last in item.sources) else "yes",
        **size_columns(outline, spacing),
        "scale": source,
    }


def _label_columns(
    labels: Mapping[str, Outline], lesion: Outline, spacing: Spacing | None
) -> dict[str, object]:
    """An absent label has zeros. One that was not looked for has no cells."""
    columns: dict[str, object] = {}
    for name, outline in labels.items():
        area, share = outline.shape.area, share_of(outline, lesion)
        columns |= {
            f"label_{slug(name)}_area_mm2": spacing and round(area * spacing[0] * spacing[1], 3),
            f"label_{slug(name)}_area_px": round(area, 1),
            f"label_{slug(name)}_share_of_lesion": share and round(share, 4),
        }
    return columns
