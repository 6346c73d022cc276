"""Finding the outlines in a folder or a file, and naming all else that is there."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.formats import coco, cvat, label_studio, labelme, masks, yolo
from dermotrace.core.formats.found import Found, NotOutlines
from dermotrace.core.formats.importing.brushes import Brushes
from dermotrace.core.formats.names import Format
from dermotrace.core.images import manifest
from dermotrace.core.images.file_names import (
    BRUSH,
    SUFFIXES,
    base_name,
    name_key,
    prefix_of,
    split_attribute,
    suffix,
)
from dermotrace.core.images.listing import all_files, scan_masks
from dermotrace.core.images.mask_levels import looks_like_mask
from dermotrace.core.images.masks import LEGENDS
from dermotrace.core.images.read import is_dicom, reading
from dermotrace.core.progress import Progress
from dermotrace.core.study.labels import STRUCTURES, slug
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted

SUPPORTED = "masks, COCO, labelme, CVAT, Label Studio, YOLO, NIfTI, NRRD or DICOM SEG files"
VOLUME = re.compile(r"(\.seg)?\.(nii(\.gz)?|nrrd)$", re.IGNORECASE)
ARCHIVES = {"zip", "7z", "rar", "tar", "tgz", "gz"}
UNSUPPORTED = {"roi", "geojson", "npy", "npz", "mha", "mhd", "nhdr", "mat", "psd", "svg", "gif"}
NOT_FOR_IMPORT = "not the lesion's mask, by its name"
PHOTOGRAPH = "a photograph rather than a mask"


class Sources:
    """Everything in an import's folder or file: outlines, problems, and what is passed over.

    `found` has each outline with the name by which it is to be paired with an image.
    """

    def __init__(self, study: Study, source: Path, progress: Progress) -> None:
        self.folder = source.parent if source.is_file() else source
        self.found: list[tuple[str, Found]] = []
        self.problems: list[str] = []
        self._passed: dict[str, list[str]] = defaultdict(list)
        self._yolo_export = manifest.files_in(manifest.path_for(self.folder, Format.YOLO))
        names = [source.name] if source.is_file() else all_files(source, self.problems)
        own = {study.folder / name for name in study.names} if source.is_dir() else set()
        real = self.folder.resolve()
        attributes = [name for name in names if split_attribute(name)[1]]
        others = [n for n in names if real / n not in own and not split_attribute(n)[1]]
        self._own_images = len(names) - len(others) - len(attributes)
        if strokes := [name for name in others if BRUSH.fullmatch(name.rpartition("/")[2])]:
            brushes = Brushes(self.folder, strokes, others, study.names)
            self.found += brushes.found
            self.problems += brushes.problems
            if brushes.repeated:
                self._passed["Label Studio's JSON holds the same strokes"] = brushes.repeated
            used = {*strokes, *brushes.tables}
            others = [name for name in others if name not in used]
        pictures = []
        for done, name in enumerate(others):
            progress(done, len(others))
            path = self.folder / name
            try:
                with reading(path, name):
                    if suffix(name) in SUFFIXES and not is_dicom(path):
                        pictures.append(name)
                    else:
                        self._describe(path, name)
            except UserError as error:
                self.problems.append(str(error))
        self._add_masks(pictures, pictures if source.is_file() else scan_masks(source))
        self.found += map(self._attribute, attributes)

    @property
    def notes(self) -> list[str]:
        """What was passed over, and why."""
        notes = [f"Passed over, as {why}: {', '.join(n)}." for why, n in self._passed.items()]
        if self._own_images:
            notes.append(f"Passed over: {counted(self._own_images, 'image')} of the study itself.")
        return notes

    def name_of(self, found: Found) -> str:
        return found.path.relative_to(self.folder).as_posix()

    def _attribute(self, name: str) -> tuple[str, Found]:
        own, label = split_attribute(name)
        label = STRUCTURES.get(slug(label), label.replace("_", " "))
        if not VOLUME.search(name):
            return own, masks.find_attribute(self.folder / name, label)
        from dermotrace.core.formats import volumes

        return own, volumes.find_attribute(self.folder / name, label)

    def _describe(self, path: Path, name: str) -> None:
        if path.name in (*LEGENDS, *yolo.CLASS_LISTS) or manifest.NAME.match(path.name):
            return  # these are read with the files that they explain
        blank: list[str] = []
        try:
            entries = list(_outlines_in(path, blank))
        except NotOutlines as kind:
            self._passed[str(kind)].append(name)
            return
        if blank:
            self._passed[f"{name} has nothing drawn on them"] += blank
        elif not entries:
            self._passed["a list of no images"].append(name)
        own = VOLUME.sub("", name) if VOLUME.search(name) else name.removesuffix(path.suffix)
        if name in self._yolo_export:  # its splits are no folders of the study
            own = own.split("/", 2)[-1]
        for found in entries:
            self.found.append((own.removesuffix("_seg") if found.uid else own, found))

    def _add_masks(self, pictures: list[str], likely: list[str]) -> None:
        described = {name for name, found in self.found if not found.image}
        mixed, wanted = bool(self.found), set(likely)
        copies = {
            file
            for form in (Format.LABELME, Format.COCO)
            for file in manifest.files_in(manifest.path_for(self.folder, form))
        }
        paired = {name_key(prefix_of(name) + base_name(name)) for name in likely}
        for name in pictures:
            path, own = self.folder / name, name.rpartition(".")[0]
            if name in copies or own in described:
                self._passed["the picture for a file of outlines"].append(name)
            elif name not in wanted:
                is_mask = looks_like_mask(path)
                if is_mask and name_key(own) in paired:
                    self.found.append((own, masks.find(path)))  # a.png, a rival of a_mask.png
                else:
                    self._passed[NOT_FOR_IMPORT if is_mask else PHOTOGRAPH].append(name)
            elif (mixed or _is_labelme_picture(path)) and not looks_like_mask(path):
                self._passed[PHOTOGRAPH].append(name)
            elif path.name == "label.png" and path.parent.name.endswith("_json"):
                image = path.parent.name.removesuffix("_json")  # from labelme_export_json
                self.found.append((own, replace(masks.find(path), mentions=image)))
            else:
                self.found.append((own, masks.find(path)))


def _is_labelme_picture(path: Path) -> bool:
    return path.name in ("img.png", "label_viz.png") and path.parent.name.endswith("_json")


def _outlines_in(path: Path, blank: list[str]) -> Iterable[Found]:
    ending = suffix(path.name)
    if not path.is_file():
        raise NotOutlines("not a file")
    if VOLUME.search(path.name):
        from dermotrace.core.formats import volumes  # nibabel is slow to import

        return [volumes.find(path)]
    if ending == "json":
        return _in_json(path, blank)
    if ending == "xml":
        return cvat.find(path, blank)
    if ending == "txt":
        return [yolo.find(path)]
    if ending in ARCHIVES:
        raise Flaw("it is an archive. Unzip it first, and import the folder")
    if ending in UNSUPPORTED:
        raise Flaw(f".{ending} files are not supported. Save the outline as a PNG mask")
    if not is_dicom(path):
        raise NotOutlines("not a format of outlines")
    from dermotrace.core.images import dicom  # so are pydicom and highdicom

    if dicom.text(dicom.read_tags(path), "Modality") != "SEG":
        raise NotOutlines("DICOM that is not a SEG")
    from dermotrace.core.formats import dicom_seg

    return dicom_seg.find(path)


def _in_json(path: Path, blank: list[str]) -> Iterable[Found]:
    try:
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Flaw(f"it is not valid JSON at {place}. Save it again from its program") from error
    if label_studio.is_export(document):
        return label_studio.find(path, document, blank)
    keys = document.keys() if isinstance(document, dict) else set()
    if keys & {"shapes", "imagePath"}:
        return [labelme.find(path, document)]
    if keys & {"annotations", "images"}:
        return coco.find(path, document, blank)
    raise NotOutlines("JSON that is not COCO's, labelme's or Label Studio's")
