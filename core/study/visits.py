"""A lesion's visits: which images they are, linking them, and laying one on another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from dermotrace.core.errors import UserError
from dermotrace.core.images.alignment import Alignment
from dermotrace.core.images.file_names import natural_key
from dermotrace.core.images.synthetic import visits_folder
from dermotrace.core.storage.records import Aligned
from dermotrace.core.study.fields import (
    Fields,
    import_table,
    imported_files,
    read_table,
    set_fields,
)
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import Entry, ReadingSession, Step
from dermotrace.core.study.study import Study


def visits_by_image(fields: Fields) -> dict[str, list[str]]:
    """For each image that is not its lesion's only one, all that lesion's, in order of date.

    Those with no date come last, in order of name.
    """
    lesions: dict[str, list[str]] = {}
    for name in fields.columns.get(fields.roles.lesion, {}):
        if lesion := fields.lesion(name):
            lesions.setdefault(lesion, []).append(name)

    def order(name: str) -> tuple[bool, str, str]:
        when = fields.value(name, fields.roles.date) if fields.date(name) else ""
        return not when, when, natural_key(name)

    ordered = (sorted(names, key=order) for names in lesions.values() if len(names) > 1)
    return {name: names for names in ordered for name in names}


def link(study: Study, fields: Fields, names: Sequence[str], dates: Mapping[str, str]) -> Step:
    """The step that makes the images, with any visits that they have, one lesion's."""
    visits = visits_by_image(fields)
    joined = list(dict.fromkeys(other for name in names for other in visits.get(name, [name])))
    if len(set(filter(None, map(fields.patient, joined)))) > 1:
        raise UserError("These images are of different patients, so they cannot show one lesion.")
    roles = fields.roles._replace(
        lesion=fields.roles.lesion or _unused("Lesion", fields.columns),
        date=fields.roles.date or (_unused("Date", fields.columns) if any(dates.values()) else ""),
    )
    known = next((name for name in joined if fields.lesion(name)), "")
    taken = fields.columns.get(roles.lesion, {}).values()
    # Named by an image, since a colleague who links other images meanwhile must get another name.
    fresh = _unused(f"As in {joined[0]}", list(taken))
    lesion = fields.value(known, roles.lesion) if known else fresh
    values = {roles.lesion: dict.fromkeys(joined, lesion)}
    if patient := next((name for name in joined if fields.patient(name)), ""):
        # A lesion's id counts under its patient, whom every one of its images must then name.
        values[roles.patient] = dict.fromkeys(joined, fields.value(patient, roles.patient))
    if roles.date:
        values[roles.date] = dict(dates)
    return replace(set_fields(study, fields, values, roles), label="Link visits")


def unlink(study: Study, fields: Fields, name: str) -> Step:
    """The step that takes one image out of its lesion's visits."""
    step = set_fields(study, fields, {fields.roles.lesion: {name: ""}})
    return replace(step, label="Unlink a visit")


def aligned_by_hand(study: Study, earlier: Identity, later: Identity) -> Alignment:
    """What a reader last set for these two pictures. It is false if nothing."""
    pair = earlier.digest + later.digest
    given = [record for _, record in study.history(Aligned, later.name) if record.pair == pair]
    return Alignment(np.reshape(given[-1].matrix, (2, 3)) if given and given[-1].matrix else None)


def align_by_hand(study: Study, earlier: Identity, later: Identity, how: Alignment) -> Step:
    """The step that keeps an alignment, or with a false one goes back to the automatic one."""

    def record(alignment: Alignment) -> Aligned:
        matrix = () if alignment.matrix is None else tuple(alignment.matrix.ravel().tolist())
        return Aligned(pair=earlier.digest + later.digest, matrix=matrix)

    before = aligned_by_hand(study, earlier, later)
    return Step("Align visits", [Entry(later, record(how), record(before))])


def demo_of_visits() -> Path:
    """The folder of the demo's visits, with its table imported."""
    study = Study(folder := visits_folder())
    if not imported_files(study):
        session = ReadingSession(study)
        session.perform(
            import_table(study, read_table(folder / "visits.csv", study.folder, study.names))
        )
        session.save()
    return folder


def _unused(word: str, taken: Sequence[str] | Mapping[str, object]) -> str:
    used = {text.casefold() for text in taken}
    tried = (word if n == 1 else f"{word} {n}" for n in count(1))
    return next(text for text in tried if text.casefold() not in used)
