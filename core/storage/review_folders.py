"""Where the work on a folder of images is kept, and how that place is known again."""

import errno
import hashlib
import json
import os
import secrets
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from dermotrace.core.atomic import replacing
from dermotrace.core.home import home
from dermotrace.core.images.listing import REVIEW_FOLDER
from dermotrace.core.settings import remembered_folders
from dermotrace.core.storage.store import Unavailable

POINTER = "kept-in.json"
SEARCHED = 20_000
"""How many files and folders are listed in the search for a folder that has been moved."""
Sample = Sequence[Sequence[Any]]
"""The name, length and time of a few of a folder's images, by which it can be recognised."""


@dataclass(eq=False)
class ReviewFolder:
    """The folder at `path`, to which new work on the images under `root` is written.

    It holds an empty file named after the study's id. Two computers may each have made one before
    they synced, so there can be several `ids`. Nothing is saved where none of them is found.
    """

    root: Path
    path: Path
    ids: frozenset[str] = frozenset()
    sample: Sample = ()
    inode: int = 0
    device: int | None = None
    _searched_around: bool = False

    @classmethod
    def of(cls, root: Path) -> "ReviewFolder":
        """The review folder for the images under `root`. Nothing is created."""
        path = review_folder(root)
        pointer = _read_pointer(own_place(root) / POINTER)
        promised = pointer["ids"] if pointer.get("place") == str(path) else ()
        ids = ids_in(path) or frozenset(promised)
        return cls(root, path, ids, inode=_inode(root), device=_device(root))

    @property
    def is_present(self) -> bool:
        """False for an empty mount point, and for another folder that has taken the name."""
        return bool(self.ids & ids_in(self.path))

    def check(self) -> None:
        """Raise `Unavailable` unless work can be written here. A study with no id gets one."""
        if not self.ids and (self.path.is_dir() or shows(self.root, self.sample)):
            self.create()
        if not self.is_present:
            raise Unavailable(
                f"{self.path} cannot be reached just now. If the folder has been moved, open it "
                "in its new place."
            )

    def create(self) -> None:
        """Make the folder, with the study's id in it."""
        self.path.mkdir(exist_ok=True)
        ids = self.ids or ids_in(self.path) or frozenset([secrets.token_hex(8)])
        (self.path / f"study-{min(ids)}.id").touch()
        self.ids = ids
        if self.path == own_place(self.root):
            _write_pointer(self, place="")

    def find_moved(self) -> tuple[Path, Path] | None:
        """The old and the new path of `root`, or of a folder above it, if it has been moved."""
        if _inode(self.root) == self.inode and self.root.exists():
            self._searched_around = False
            return None
        for old in (self.root, *self.root.parents[:-1]):
            with suppress(OSError):
                for new in old.parent.iterdir():
                    if self._is_root(new / self.root.relative_to(old)):
                        return old, new.resolve()
        if self.is_present and shows(self.root, self.sample):  # it has only been mounted again
            self.inode, self.device = _inode(self.root), _device(self.root)
        elif not self._searched_around:
            self._searched_around = True
            if root := next(filter(self._is_root, _around(self.root, self.device)), None):
                return _moved_part(self.root, root)
        return None

    def move(self, old: Path, new: Path) -> None:
        """Follow a rename that `find_moved` has found."""
        if self.root.is_relative_to(old):
            was, self.root = self.root, new / self.root.relative_to(old)
            self._searched_around = False
            with suppress(OSError):
                own_place(was).rename(own_place(self.root))
            if self.path == own_place(was):
                self.path = own_place(self.root)
        if self.path.is_relative_to(old):
            self.path = new / self.path.relative_to(old)

    def _is_root(self, folder: Path) -> bool:
        """Whether this is `root` under a new path. A copy has its id too, but another inode."""
        if _inode(folder) != self.inode:
            return False
        if self.path == self.root / REVIEW_FOLDER:
            return bool(self.ids & ids_in(folder / REVIEW_FOLDER))
        return shows(folder, self.sample)


def ids_in(place: Path) -> frozenset[str]:
    """The ids of the study whose work is in a folder. Empty if it cannot be read."""
    try:
        return frozenset(path.stem.removeprefix("study-") for path in place.glob("study-*.id"))
    except OSError:
        return frozenset()


def sample_of(root: Path, names: Sequence[str]) -> Sample:
    """A `Sample` of the first, the middle and the last image."""
    spread = {names[0], names[len(names) // 2], names[-1]} if names else set()
    return [facts for name in sorted(spread) if (facts := _facts(root, name))]


def shows(root: Path, sample: Sample) -> bool:
    """Whether most of the sampled images are in `root`, unchanged."""
    return 2 * sum(_facts(root, facts[0]) == list(facts) for facts in sample) > len(sample)


def is_writable(folder: Path) -> bool:
    """Whether a file can be made in the folder. Permission bits do not tell on Windows or a share.

    A folder that is full or out of reach is not read-only, and so counts as writable.
    """
    probe = folder / f".{secrets.token_hex(6)}.partial"
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    with suppress(OSError):
        probe.unlink()
    return True


def own_place(root: Path) -> Path:
    """Where work on a read-only folder goes unless the user chooses a place."""
    return home() / f"review-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"


def chosen_place(root: Path) -> Path | None:
    """Where the user said that work on a read-only folder is to be kept."""
    place = _read_pointer(own_place(root) / POINTER).get("place")
    place = place or remembered_folders().get(str(root), {}).get("review")
    return Path(place) if place else None


def review_folder(root: Path) -> Path:
    """Where new work on the images under `root` is written."""
    if chosen := chosen_place(root):
        return chosen
    beside = root / REVIEW_FOLDER
    return beside if is_writable(beside if os.path.isdir(beside) else root) else own_place(root)  # noqa: PTH112 - never raises


def is_undecided(review: ReviewFolder) -> bool:
    """Whether work goes to this computer only because no place has been chosen for it yet."""
    local = review.path == own_place(review.root) and not chosen_place(review.root)
    return local and not any(review.path.glob("reader-*"))


def keep_in(review: ReviewFolder, place: Path) -> None:
    """Keep the work at `place` from now on, and no thumbnails on this computer."""
    chosen = ReviewFolder(review.root, place, review.ids, review.sample)
    chosen.create()
    _write_pointer(chosen, str(place))
    review.path, review.ids = place, chosen.ids
    if place != (local := own_place(review.root)):
        shutil.rmtree(local / "cache", ignore_errors=True)
        for index in local.glob("index*.sqlite"):
            index.unlink()


def secure_pointer(review: ReviewFolder) -> None:
    """Copy a choice of place that only the settings hold, as those may be lost."""
    pointer = _read_pointer(own_place(review.root) / POINTER)
    if not pointer.get("place") and chosen_place(review.root) == review.path:
        keep_in(review, review.path)


def reclaim(root: Path) -> None:
    """Give `root` the work that was kept for it when it was read-only under another path."""
    if (mine := own_place(root)).exists():
        return
    for path in home().glob(f"review-*/{POINTER}"):
        pointer = _read_pointer(path)
        was = Path(pointer.get("root", root))
        if was == root or not shows(root, pointer["sample"]) or shows(was, pointer["sample"]):
            continue
        with suppress(OSError):
            if is_writable(root):  # it is a copy, and the original may come back
                mine.mkdir()
                for store in Path(pointer["place"] or path.parent).glob("reader-*.sqlite"):
                    shutil.copyfile(store, mine / store.name)
            else:
                path.parent.rename(mine)
                with replacing(mine / POINTER) as partial:
                    partial.write_text(json.dumps(pointer | {"root": str(root)}), "ascii")
        return


def places_for(folder: Path, reviewed_below: Iterable[str]) -> dict[Path, list[Path]]:
    """For `folder` and each folder above or below it with work, the places that hold that work."""
    pointers = (_read_pointer(path) for path in home().glob(f"review-*/{POINTER}"))
    known = [*remembered_folders(), *(pointer["root"] for pointer in pointers if pointer)]
    below = [folder / name for name in reviewed_below]
    below += [Path(other) for other in known if Path(other).is_relative_to(folder)]
    places = {}
    for root in dict.fromkeys([*folder.parents, folder, *below]):
        options = dict.fromkeys([root / REVIEW_FOLDER, own_place(root), chosen_place(root)])
        found = [place for place in options if place and os.path.isdir(place)]  # noqa: PTH112 - never raises
        if found or root == folder:
            places[root] = found
    return places


def _read_pointer(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _write_pointer(review: ReviewFolder, place: str) -> None:
    facts = {"root": str(review.root), "place": place, "ids": sorted(review.ids)}
    with replacing(own_place(review.root) / POINTER) as partial:
        partial.write_text(json.dumps(facts | {"sample": review.sample}), "ascii")


def _facts(root: Path, name: str) -> list[Any] | None:
    try:
        status = (root / name).stat()
    except OSError:
        return None
    return [name, status.st_size, status.st_mtime_ns]


def _around(place: Path, device: int | None) -> Iterator[Path]:
    """The visible folders on a disk, the nearest to `place` first, as far as `SEARCHED` allows."""
    waiting = deque([parent for parent in place.parents if _device(parent) is not None][:1])
    seen, listed = set(waiting), 0
    while waiting and listed < SEARCHED and device is not None:
        if _device(folder := waiting.popleft()) != device:
            continue
        yield folder
        near = [folder.parent]
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, SEARCHED // 20):
                listed += 1
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    near.append(Path(entry.path))
        waiting += [other for other in near if other not in seen]
        seen.update(near)


def _moved_part(old: Path, new: Path) -> tuple[Path, Path]:
    """The highest folder that has gone along, with whatever lay beside the images in it."""
    while old.name == new.name and _device(old.parent) is None:
        old, new = old.parent, new.parent
    return old, new


def _device(folder: Path) -> int | None:
    try:
        return folder.stat().st_dev
    except OSError:
        return None


def _inode(folder: Path) -> int:
    try:
        return folder.stat().st_ino
    except OSError:
        return -1
