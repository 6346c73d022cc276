"""Existing masks, COCO, labelme or DICOM SEG files become a reader's accepted outlines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from dermotrace.core.batch import each
from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.formats import coco, labelme
from dermotrace.core.formats.found import Found
from dermotrace.core.formats.names import Format
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import manifest
from dermotrace.core.images.listing import REVIEW_FOLDER, prefix_of, scan_masks, stem
from dermotrace.core.images.masks import check_fit, read_mask, scale_mask
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.images.read import is_dicom, reading
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import IMPORT
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.revising import Standing, revise, standing_of
from dermotrace.core.study.study import Study

SAVE_EVERY = 100


@dataclass
class Imported:
    """`kept` are the images on which the reader's own work was left as it is."""

    count: int = 0
    kept: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def import_outlines(
    study: Study, source: Path, *, replace: bool = False, progress: Progress = quietly
) -> Imported:
    """From a folder or one file. Even with `replace`, earlier work stays in the history."""
    result = Imported()
    found: dict[str, Found] = {}
    for name, candidate in _find(study, source, result.problems):
        if found.setdefault(name, candidate) is not candidate:
            result.problems.append(
                f"{candidate.path.name} was left out: {found[name].path.name} is for the "
                "same image."
            )
    if not found and not result.problems:
        raise UserError(f"{source} holds no masks, COCO, labelme or DICOM SEG files.")
    pairing = Pairing(study.names, found)
    unused = {id(outline): name for name, outline in found.items()}

    def load(name: str) -> tuple[Identity, Outline] | None:
        if not (match := pairing.mask_for(name)):
            return None
        unused.pop(id(match), None)
        identity = study.identify(name)
        with reading(match.path):
            outline = match.load()
        check_fit(outline.size, size := identity.header.size, match.path.name, name)
        if outline.size != size:
            outline = Outline.from_mask(scale_mask(outline.to_mask(), size))
        return identity, outline

    try:
        for name, loaded in each(study.names, load, result.problems, progress):
            if not loaded:
                continue
            identity, outline = loaded
            work = study.work(name)
            worked = work and work.latest and work.state != State.NEW and work.latest.tool != IMPORT
            if worked and not replace:
                result.kept.append(name)
                continue
            if standing_of(work) != Standing(State.ACCEPTED, Draft(outline)):
                revise(
                    study,
                    identity,
                    Revision(tool=IMPORT, state=State.ACCEPTED, draft=""),
                    Draft(outline),
                )
            result.count += 1
            if result.count % SAVE_EVERY == 0:
                study.save()
    finally:
        study.save()
        study.index.flush()
    result.problems += [
        f"{name} matches no image in {study.folder.name}." for name in unused.values()
    ]
    return result


def _find(study: Study, source: Path, problems: list[str]) -> Iterator[tuple[str, Found]]:
    """Each outline under a name that pairs with its image's, as a mask's would."""
    folder = source.parent if source.is_file() else source
    if source.is_file():
        files, masks = [source], [] if source.suffix.lower() in (".json", ".dcm") else [source.name]
    else:
        masks = scan_masks(source)
        files = sorted(
            p for p in source.rglob("[!.]*") if REVIEW_FOLDER not in p.parts and p.is_file()
        )
    described = False
    for path in files:
        name = path.relative_to(folder).as_posix()
        try:
            with reading(path):
                for pair in _described_in(study, path, name):
                    described = True
                    yield pair
        except UserError as error:
            problems.append(str(error))
    copies = {
        f
        for form in (Format.LABELME, Format.DICOM_SEG)
        for f in manifest.files_in(manifest.path_for(folder, form))
    }
    images = {study.folder / name for name in study.names}
    for name in masks:
        path = folder / name
        beside_json = described and path.with_suffix(".json").exists()
        if (
            name not in copies
            and path.resolve() not in images
            and not beside_json
            and not is_dicom(path)
        ):
            yield name, Found(path, partial(_from_mask, path))


def _described_in(study: Study, path: Path, name: str) -> Iterator[tuple[str, Found]]:
    if path.suffix.lower() == ".json":
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and "annotations" in document:
            yield from (
                (f"{image}.png", found) for image, found in coco.read(path, document).items()
            )
        elif isinstance(document, dict) and "shapes" in document:
            # Read again when its turn comes, as each file may hold a whole image too.
            yield (
                f"{name[:-5]}.png",
                Found(path, lambda: labelme.read(json.loads(path.read_bytes()))),
            )
    elif is_dicom(path):
        from dermotrace.core.images import dicom

        if dicom.text(dicom.read_tags(path), "Modality") == "SEG":
            from dermotrace.core.formats import dicom_seg

            by_name = prefix_of(name) + stem(name).removesuffix("_seg")
            image = _images_by_uid(study).get(dicom_seg.source_uid(path), by_name)
            yield f"{image}.png", Found(path, partial(dicom_seg.read, path))


@lru_cache(1)
def _images_by_uid(study: Study) -> dict[str, str]:
    return {header.uid: name for name, header in each(study.names, study.header, []) if header.uid}


def _from_mask(path: Path) -> Outline:
    return Outline.from_mask(read_mask(path))
