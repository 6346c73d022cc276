"""Where the work on a folder of images is kept."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from dermotrace.core.home import home
from dermotrace.core.images.listing import REVIEW_FOLDER
from dermotrace.core.settings import remembered_folders


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o222)


def own_place(root: Path) -> Path:
    """Where work on a read-only folder goes unless the user chooses a place."""
    return home() / f"review-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"


def review_folder(root: Path) -> Path:
    """Where new work on the images under `root` is written."""
    if chosen := remembered_folders().get(str(root), {}).get("review"):
        return Path(chosen)
    beside = root / REVIEW_FOLDER
    return beside if is_writable(beside if beside.exists() else root) else own_place(root)


def is_undecided(root: Path) -> bool:
    """Whether `root` is read-only, and nobody has said yet where its work should go."""
    place = own_place(root)
    chosen = remembered_folders().get(str(root), {}).get("review")
    return not chosen and review_folder(root) == place and not any(place.glob("reader-*"))


def places_for(folder: Path, reviewed_below: Iterable[str]) -> dict[Path, Path]:
    """Each folder that may hold work on these images, and the root that its paths start from."""
    remembered = remembered_folders()
    below = [folder / name for name in reviewed_below]
    below += [Path(other) for other in remembered if Path(other).is_relative_to(folder)]
    places: dict[Path, Path] = {}
    for root in dict.fromkeys([*folder.parents, folder, *below]):
        options = root / REVIEW_FOLDER, own_place(root), remembered.get(str(root), {}).get("review")
        places |= {Path(place): root for place in options if place and os.path.isdir(place)}  # noqa: PTH112 - never raises
    return places | {review_folder(folder): folder}
