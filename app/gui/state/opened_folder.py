"""All that is read from disk to open a folder. It runs in a lane, and has no Qt."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dermotrace.app.gui.state.model_loader import ModelFile
from dermotrace.app.gui.state.prefetch import with_traced_proposal
from dermotrace.core.errors import UserError
from dermotrace.core.images.listing import scan
from dermotrace.core.settings import about_folder, remember_folder, remembered_folders
from dermotrace.core.study.proposal_cache import read_confidences
from dermotrace.core.study.reading import LoadedImage, ReadingSession, load_image
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.reading.loaded_image import Decoded
from dermotrace.core.study.reference import Reference, chosen_reference
from dermotrace.core.study.repeats import original
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class OpenedFolder:
    """`image` is the one to start on, and `folders` are all that the settings remember.

    `warnings` say why the chosen reference cannot be used.
    """

    session: ReadingSession
    model: ModelFile
    image: LoadedImage
    needs_a_place: bool
    folders: dict[str, dict[str, Any]]
    warnings: list[str]


def open_folder(
    path: Path,
    reader: str,
    name: str,
    masks: Path | None,
    glimpse: Callable[[LoadedImage], object],
) -> OpenedFolder:
    """Open a folder, or the folder of an image, where the reader left off.

    Parameters
    ----------
    name
        The image to start on instead, or "".
    masks
        A folder of masks that is to be the reference from now on.
    glimpse
        Gets the first picture before the work on the folder is read, which can take long.
    """
    folder, name = (path.parent, path.name) if path.is_file() else (path, name)
    listing = scan(folder := folder.resolve())
    if not listing.images:
        raise UserError(
            f"{folder} holds no images: no JPEG, PNG, BMP, TIFF, WebP, HEIC or DICOM files."
        )
    name = name or about_folder(folder).get("places", {}).get(" ".join(reader.split()), "")
    likely = original(name) if original(name) in listing.images else listing.images[0]
    decoded = Decoded.of(folder / likely)
    glimpse(LoadedImage("", decoded.picture))
    study = Study(folder, reader, listing)
    choices = {"reference": ["folder", str(masks.resolve())]} if masks else {}
    remember_folder(study.folder, **choices)
    read_confidences(study)
    warnings: list[str] = []
    session = ReadingSession.resume(study, usable_reference(study, warnings.append))
    colour_of(study, study.reader)  # slow the first time, in a large study
    model = ModelFile.for_study(study)
    session.model = model.hash
    name = name if name in session.names else session.names[0]
    image = load_image(
        study, name, model.hash, decoded=decoded if original(name) == likely else None
    )
    image = with_traced_proposal(image, session.style)
    return OpenedFolder(session, model, image, study.needs_a_place, remembered_folders(), warnings)


def usable_reference(study: Study, warn: Callable[[str], object]) -> Reference | None:
    try:
        return chosen_reference(study)
    except UserError as error:
        warn(f"There is no reference. {error}")
        return None


def remember_place(study: Study, name: str) -> None:
    """Have the folder open on this image next time, for this reader."""
    places = about_folder(study.folder).get("places", {})
    remember_folder(study.folder, places=places | {study.reader: name})
