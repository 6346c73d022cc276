"""Copying one image's scale to others that were taken the same way."""

from collections.abc import Sequence

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Scale
from dermotrace.core.study.study import Study


def copy_scale(
    study: Study, source: str, targets: Sequence[str], progress: Progress = quietly
) -> tuple[int, list[str]]:
    """Returns how many images now assume the scale, and why the others do not."""
    if not (spacing := study.scale(source)[0]):
        raise UserError(f"{source} has no scale to copy. Set it from the ruler first.")
    model, problems = study.header(source), list[str]()
    # A copy of a copy follows the image that was measured, so that no two follow each other.
    given = study.newest(Scale, source)
    measured = study.name_of(given.copied_from) if given and given.spacing else None
    key = study.begin(study.identify(measured or source)).key

    def copy(name: str) -> None:
        header = study.header(name)
        if study.scale(name)[1] not in ("", "assumed"):
            raise UserError(f"{name} has a scale of its own.")
        if sorted(header.size) != sorted(model.size) or header.camera != model.camera:
            raise UserError(f"{name} has another size, camera or zoom.")
        turned = spacing if header.size == model.size else spacing[::-1]
        study.record(study.identify(name), Scale(spacing=turned, source="assumed", copied_from=key))

    return len(list(each(targets, copy, problems, progress))), problems
