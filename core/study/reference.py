"""The ground truth: a folder of masks, or another reader."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.mask_png import is_proposal
from dermotrace.core.images.masks import check_fit, read_mask, scale_mask, size_of
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.settings import about_folder
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Lesson, Proposed, Revision, Styled
from dermotrace.core.study.identity import stamp_of
from dermotrace.core.study.study import Study


@dataclass
class Keyed:
    """An outline that is loaded only if the figures under its `key` are not known yet."""

    key: str
    load: Callable[[], Outline]
    remark: str = ""

    @cached_property
    def outline(self) -> Outline:
        return self.load()

    @classmethod
    def stored(cls, work: Work, record: Revision | Proposed | Styled | Lesson) -> "Keyed":
        return cls(record.draft, lambda: work.draft(record).outline)


class Reference(Protocol):
    label: str

    def of(self, name: str) -> Keyed | None:
        """None if there is no reference for this image."""


class MaskFolder:
    """The masks in `folder`, or without one, those found in the usual places."""

    def __init__(self, study: Study, folder: Path | None = None) -> None:
        self.study, self.folder = study, folder
        self.label = f"masks in {folder.name}" if folder else "reference masks"
        self.pairing = (
            Pairing.chosen(study.names, folder)
            if folder
            else Pairing.found(study.folder, study.listing)
        )

    def of(self, name: str) -> Keyed | None:
        if not (path := self.pairing.mask_for(name)):
            return None
        key = ascii((str(path), stamp_of(path), name))
        # What `segment` wrote is a model's opinion, and no ground truth unless the user says so.
        if not self.folder and self.study.index.remember(
            "proposed", key, lambda: is_proposal(path)
        ):
            return None

        def load() -> Outline:
            mask, size = read_mask(path, self.study.folder / name), self.study.header(name).size
            check_fit(own := size_of(mask), size, path.name, name)
            if own != size:
                keyed.remark = f"{path.name} is {own[0]}×{own[1]}, and was scaled to fit."
            return Outline.from_mask(scale_mask(mask, size))

        keyed = Keyed(key, load)
        return keyed


class OtherReader:
    def __init__(self, study: Study, reader: str) -> None:
        self.study, self.label = study, reader

    def of(self, name: str) -> Keyed | None:
        work = self.study.work(name, self.label)
        return Keyed.stored(work, work.counted) if work and work.counted else None


def chosen_reference(study: Study) -> Reference | None:
    """What the user last chose for this folder, or else any masks that are found."""
    kind, value = about_folder(study.folder).get("reference") or ("found", "")
    if kind == "reader" and value in study.colleagues:
        return OtherReader(study, value)
    if kind == "folder":
        return MaskFolder(study, Path(value))
    found = MaskFolder(study) if kind != "none" else None
    return found if found and found.pairing.masks else None
