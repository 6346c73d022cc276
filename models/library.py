"""The models that a user has: the bundled ones, fine-tunes, and those added from files."""

import re
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dermotrace import resources
from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.home import home
from dermotrace.core.images.file_names import natural_key
from dermotrace.core.settings import change_settings, read_settings
from dermotrace.models.card import Card, hash_of, model_hash, read_card
from dermotrace.models.encoders import ENCODERS

if TYPE_CHECKING:
    from dermotrace.core.study.study import Study

DEFAULT = "msfnet"
SUFFIX = ".safetensors"
COLUMNS = "Model", "Kind", "Licence", "Date", "Parent", "Outlines", "Score", "Hash"
BUNDLED, TUNED, ADDED = "bundled", "fine-tuned", "added"


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    path: Path

    @property
    def card(self) -> Card:
        return read_card(self.path)

    @property
    def hash(self) -> str:
        return model_hash(self.path)

    @property
    def needs_download(self) -> bool:
        return self.card.arch == "dinov2" and not ENCODERS["dinov2"].present

    def facts(self) -> tuple[str, ...]:
        """One cell for each of `COLUMNS`."""
        try:
            card, note = self.card, " (needs a download)" if self.needs_download else ""
        except UserError:
            return self.name, "damaged", *[""] * (len(COLUMNS) - 2)
        scores = card.scores
        if "dice_after" in scores:
            score = (
                f"Dice {scores['dice_before']:.2f} to {scores['dice_after']:.2f} on held-out "
                "outlines"
            )
        else:
            score = (
                f"Jaccard {scores['val_jaccard']:.3f} on validation"
                if "val_jaccard" in scores
                else ""
            )
        parent = names_by_hash().get(card.parent, card.parent if self.kind != BUNDLED else "")
        return (
            self.name,
            self.kind + note,
            card.terms,
            card.created[:10],
            parent,
            str(card.outlines),
            score,
            self.hash,
        )


def entries() -> list[Entry]:
    """The default first."""
    found = [
        Entry(path.stem, kind, path)
        for kind in (BUNDLED, ADDED, TUNED)
        for path in sorted(_folder(kind).glob(f"[!.]*{SUFFIX}"), key=lambda p: natural_key(p.stem))
    ]
    return sorted(found, key=lambda entry: entry.name != DEFAULT)


def find(name: str) -> Entry:
    """A model by its name or its hash."""
    known = entries()
    for key in ("name", "hash"):
        if entry := next((entry for entry in known if getattr(entry, key) == name), None):
            return entry
    names = ", ".join(entry.name for entry in known)
    raise UserError(f"There is no model called {name}. You have: {names}.")


def names_by_hash() -> dict[str, str]:
    return {entry.hash: entry.name for entry in entries()}


def locate(name: str | Path | None = None) -> Path:
    """The file of a model in the library, any other model file, or by default the one in use."""
    if name is None:
        return in_use().path
    if all(entry.name != name for entry in entries()) and Path(name).is_file():
        return Path(name)
    return find(str(name)).path


def in_use() -> Entry:
    chosen = read_settings().model
    return next((entry for entry in entries() if entry.name == chosen), None) or find(DEFAULT)


def base() -> Entry:
    """What a fine-tune starts from: the model in use, or the one that it was fine-tuned from.

    If an update has replaced that one, it is the bundled model of the same network.
    """
    entry = in_use()
    if entry.kind != TUNED:
        return entry
    known, card = entries(), entry.card
    parents = [other for other in known if other.hash == card.parent]
    successors = [other for other in known if other.kind == BUNDLED and other.name == card.arch]
    return next(iter(parents + successors), None) or find(DEFAULT)


def use(name: str) -> Entry:
    entry = find(name)
    if entry.needs_download:
        ENCODERS[entry.card.arch].require()
    change_settings(model=entry.name)
    return entry


def take_in(model_file: bytes, kind: str, name: str) -> Entry:
    """Put a model into the library under a free name, unless it is there already."""
    known, digest = entries(), hash_of(model_file)
    if same := next((entry for entry in known if entry.hash == digest), None):
        return same
    name = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60] or "model"
    taken = {entry.name.casefold() for entry in known}
    options = (name if n == 1 else f"{name}-{n}" for n in count(1))
    free = next(option for option in options if option.casefold() not in taken)
    entry = Entry(free, kind, _folder(kind) / f"{free}{SUFFIX}")
    with replacing(entry.path) as partial:
        partial.write_bytes(model_file)
    return entry


def for_study(study: "Study") -> Path:
    """The model that a study has fixed for all its readers, or else the one in use."""
    if not (digest := study.rules.model):
        return in_use().path
    if entry := next((entry for entry in entries() if entry.hash == digest), None):
        return entry.path
    for place in study.review_folders:
        if (copy := place / f"model-{digest}{SUFFIX}").is_file():
            return copy
    raise UserError(
        f"This study is fixed to the model {digest}, but its file is missing. Change the "
        "study's rules."
    )


def fix_for_study(study: "Study") -> str:
    """Copy the study's model to beside its work, for the other readers. Returns its hash."""
    source = for_study(study)
    study.check_in_reach()
    with replacing(study.review_folder / f"model-{model_hash(source)}{SUFFIX}") as partial:
        shutil.copyfile(source, partial)
    return model_hash(source)


def save(name: str, target: Path) -> Path:
    """Write a model as one file for a colleague."""
    source = find(name).path
    with replacing(target) as partial:
        shutil.copyfile(source, partial)
    return target


def remove(name: str) -> None:
    entry = find(name)
    if entry.kind == BUNDLED:
        raise UserError(f"{entry.name} comes with Dermotrace, and cannot be removed.")
    if entry in (in_use(), base()):
        raise UserError(
            f"{entry.name} is in use, or is the base of the model in use. Use another first."
        )
    entry.path.unlink()


def _folder(kind: str) -> Path:
    return resources.FOLDER / "models" if kind == BUNDLED else home() / "models" / kind
