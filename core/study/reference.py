"""The ground truth: a folder of masks, another reader, or the study's final outlines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.layouts import mask_folders_beside
from dermotrace.core.images.listing import scan
from dermotrace.core.images.mask_png import is_output
from dermotrace.core.images.masks import check_fit, read_mask, scale_mask, size_of
from dermotrace.core.images.pairing import Pairing, exported_to
from dermotrace.core.picture import Mask
from dermotrace.core.settings import about_folder
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Label, Lesson, Proposed, Revision, Styled
from dermotrace.core.study.identity import stamp_of
from dermotrace.core.study.labels import Marking
from dermotrace.core.study.labels.attribute_masks import AttributeMasks, read_attribute
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study


@dataclass(slots=True)
class Keyed:
    """An outline that is loaded only if the figures under its `key` are not known yet."""

    key: str
    load: Callable[[], Outline]
    remark: str = ""
    _outline: Outline | None = field(default=None, compare=False)

    @property
    def outline(self) -> Outline:
        # Python 3.11's cached_property has one lock for all instances, so threads would queue.
        self._outline = self._outline or self.load()
        return self._outline

    @classmethod
    def stored(cls, work: Work, record: Revision | Proposed | Styled | Lesson) -> "Keyed":
        return cls(record.draft, lambda: work.draft(record).outline)

    @classmethod
    def combined(
        cls, shapes: Sequence["Keyed"], how: Callable[[list[Outline]], Outline]
    ) -> "Keyed":
        """One outline from several, or the only one."""
        key = " ".join([how.__name__, *sorted(shape.key for shape in shapes)])
        return (
            cls(key, lambda: how([shape.outline for shape in shapes])) if shapes[1:] else shapes[0]
        )

    @classmethod
    def of_label(cls, work: Work, revision: Revision, label: Label) -> "Keyed | None":
        """None if the label was not looked for."""
        name = dict(revision.labels).get(label.key)
        return cls(name, lambda: Marking.stored(work, name).draft.outline) if name else None


class Reference(Protocol):
    """What outlines are scored against. `label` is its name in the window and in reports."""

    label: str

    def of(self, name: str) -> Keyed | None:
        """None if there is no reference for this image."""

    def label_of(self, name: str, label: Label) -> Keyed | None:
        """None if the reference does not say. An empty outline says that the label is absent."""


class MaskFolder:
    """The masks in `folder`, or without one, those found in the usual places."""

    def __init__(self, study: Study, folder: Path | None = None) -> None:
        self.study, self.folder = study, folder
        self.label = _label_of(folder)
        self.pairing = (
            Pairing.chosen(study.names, folder)
            if folder
            else Pairing.found(study.folder, study.listing)
        )
        places = [folder] if folder else mask_folders_beside(study.folder, study.names)
        files = {name: study.folder / name for name in study.listing.attributes if not folder}
        for place in places:
            prefix, ours = ("", set()) if folder else (f"{place.name}/", exported_to(place))
            files |= {
                prefix + n: place / n for n in scan(place).attributes if place / n not in ours
            }
        self.attributes = AttributeMasks(study.names, files)

    def of(self, name: str) -> Keyed | None:
        if not (path := self.pairing.mask_for(name)):
            return None
        key = ascii((str(path), stamp_of(path), name))
        # A model's opinion, or a reader's own export, is no ground truth unless the user says so.
        if not self.folder and self.study.index.remember("output", key, lambda: is_output(path)):
            return None
        return self._keyed(key, path, name, lambda: read_mask(path, self.study.folder / name))

    def label_of(self, name: str, label: Label) -> Keyed | None:
        if not (path := self.attributes.mask_for(name, label)):
            return None
        key = ascii((str(path), stamp_of(path), name))
        return self._keyed(key, path, name, lambda: read_attribute(path))

    def _keyed(self, key: str, path: Path, name: str, read: Callable[[], Mask]) -> Keyed:
        def load() -> Outline:
            mask, size = read(), self.study.header(name).size
            check_fit(own := size_of(mask), size, path.name, name)
            if own != size:
                keyed.remark = f"{path.name} is {own[0]}×{own[1]}, and was scaled to fit."
            return Outline.from_mask(scale_mask(mask, size))

        keyed = Keyed(key, load)
        return keyed


def _label_of(folder: Path | None) -> str:
    if not folder or folder.name.casefold() in ("mask", "masks"):
        return "reference masks"
    return folder.name if "mask" in folder.name.casefold() else f"masks in {folder.name}"


class OtherReader:
    """A colleague's outlines as the reference."""

    def __init__(self, study: Study, reader: str) -> None:
        self.study, self.label = study, reader

    def of(self, name: str) -> Keyed | None:
        work = self.study.work(name, self.label)
        return Keyed.stored(work, work.counted) if work and work.counted else None

    def label_of(self, name: str, label: Label) -> Keyed | None:
        work = self.study.work(name, self.label)
        revision = counted_label(work, label) if work else None
        return Keyed.of_label(work, revision, label) if work and revision else None


class FinalOutlines:
    """The study's final outlines as the reference."""

    label = "the final outlines"

    def __init__(self, study: Study) -> None:
        self.study = study

    def of(self, name: str) -> Keyed | None:
        if not (item := Chosen.final_one(self.study, name)):
            return None
        return Keyed.combined([Keyed.stored(*source) for source in item.sources], item.combine)

    def label_of(self, name: str, label: Label) -> Keyed | None:
        if not (item := Chosen.final_one(self.study, name)):
            return None
        opinions = [shape for source in item.sources if (shape := Keyed.of_label(*source, label))]
        return Keyed.combined(opinions, item.combine) if opinions else None


def counted_label(work: Work, label: Label) -> Revision | None:
    """The revision that counts for agreement on a label: as for the lesion, if that has it."""
    revisions = (work.counted, work.accepted) if work.counted else ()
    return next((r for r in revisions if r and label.key in dict(r.labels)), None)


def chosen_reference(study: Study) -> Reference | None:
    """What the user last chose for this folder, or else any masks that are found."""
    kind, value = about_folder(study.folder).get("reference") or ("found", "")
    if kind == "reader" and value in study.colleagues:
        return OtherReader(study, value)
    if kind == "final":
        return FinalOutlines(study)
    if kind == "folder":
        return MaskFolder(study, Path(value))
    found = MaskFolder(study) if kind != "none" else None
    return found if found and (found.pairing.masks or found.attributes) else None
