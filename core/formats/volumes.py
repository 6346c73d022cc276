"""NIfTI and NRRD volumes of one slice. As in ITK, the first axis is x and the second y."""

import gzip
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import nrrd
import numpy as np

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import BY_MODEL, Found, Regions, Target
from dermotrace.core.formats.masks import regions_of
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.mask_background import fits_better
from dermotrace.core.images.mask_levels import levels_of
from dermotrace.core.images.mask_png import SOFTWARE
from dermotrace.core.images.masks import labels_of
from dermotrace.core.images.read import is_turned
from dermotrace.core.picture import Mask, check_size
from dermotrace.core.study.selection import Chosen

SEGMENT_NAME = re.compile(r"(Segment\d+)_Name")
MOST_LAYERS = 16


class NiftiWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        stem = self.stems[item.name]
        return [f"{stem}.nii.gz", *self.attribute_files(item, stem, ".nii.gz")]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        for own, path in zip([outline, *self.labels(item).values()], paths, strict=True):
            path.write_bytes(self._encoded(item, own))

    def _encoded(self, item: Chosen, outline: Outline) -> bytes:
        spacing = self.study.scale(item.name)[0]
        across, down = spacing or (1, 1)
        # NIfTI's x and y point the other way than those of ITK, which reads the photographs.
        affine = np.diag([-across, -down, 1, 1])
        volume = nibabel.Nifti1Image(outline.to_mask().T[..., None].astype(np.uint8), affine)
        volume.set_qform(affine, "scanner")
        volume.set_sform(affine, "scanner")
        volume.header.set_xyzt_units("mm" if spacing else "unknown")
        volume.header["descrip"] = BY_MODEL if item.by_model else ""
        volume.header["intent_name"] = SOFTWARE
        return gzip.compress(volume.to_bytes(), 1, mtime=0)


def find(path: Path) -> Found:
    return Found(path, partial(_from_nrrd if path.suffix.lower() == ".nrrd" else _from_nifti, path))


def find_attribute(path: Path, label: str) -> Found:
    return Found(path, partial(_from_nifti, path, label=label), attribute=True)


def _from_nifti(path: Path, target: Target, label: str = "") -> Regions:
    volume: Any = nibabel.load(path, mmap=False)
    shape = _plane(volume.shape)
    values = np.asarray(volume.dataobj).reshape(shape).T
    placed = volume.header["sform_code"] or volume.header["qform_code"]
    frame = np.diag([-1, -1, 1, 1]) @ volume.affine if placed else np.eye(4)
    upright = _upright(values, frame[:2, :2], frame[:2, 3], target)
    if label:
        return Regions({label: Outline.from_mask(upright > 0)})
    ours = volume.header["intent_name"].item() == SOFTWARE.encode()
    regions = regions_of(labels_of(replace(levels_of(upright), ours=ours), target.path, {}))
    regions.by_model = volume.header["descrip"].item() == BY_MODEL.encode()
    return regions


def _from_nrrd(path: Path, target: Target) -> Regions:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        if "data file" in header or "datafile" in header:
            raise Flaw("its pixels are in another file. Save it as a single .nrrd file")
        sizes = header["sizes"].tolist()
        layers = sizes.pop(0) if header.get("kinds", [""])[0] == "list" else 1
        if layers > MOST_LAYERS:
            raise Flaw(f"it has over {MOST_LAYERS} layers. Save the lesion alone")
        shape = _plane(sizes)
        planes = nrrd.read_data(header, file).reshape(layers, *shape).transpose(0, 2, 1)
    sign = -1 if header.get("space", "").lower().startswith("r") else 1  # RAS, or else LPS
    steps = np.array(header.get("space directions", np.eye(2)), float)
    steps = sign * steps[~np.isnan(steps).any(axis=1)][:2, :2].T
    origin = sign * np.array(header.get("space origin", (0, 0)))[:2]
    if offset := header.get("Segmentation_ReferenceImageExtentOffset"):
        planes = _uncropped(planes, [int(number) for number in offset.split()], target)
    upright = [_upright(plane, steps, origin, target) for plane in planes]
    segments: dict[str, Mask] = {}
    for key in filter(None, map(SEGMENT_NAME.fullmatch, header)):
        plane = upright[int(header.get(f"{key[1]}_Layer", 0))]
        mask = plane == int(header.get(f"{key[1]}_LabelValue", 1))
        segments[header[key[0]]] = mask | segments.get(header[key[0]], False)
    if any(mask.any() for mask in segments.values()):
        outlines = {name: Outline.from_mask(m) for name, m in segments.items() if m.any()}
        return Regions(outlines, declared=list(segments))
    return regions_of(labels_of(levels_of(np.max(upright, axis=0)), target.path, {}))


def _plane(shape: list[int]) -> tuple[int, int]:
    sides = [int(side) for side in shape if side != 1]
    if len(sides) != 2 or min(sides) < 1:
        raise Flaw(f"it is {'×'.join(map(str, shape))}, not a single slice. Save one slice of it")
    return check_size((sides[0], sides[1]))


def _uncropped(planes: np.ndarray, offset: list[int], target: Target) -> np.ndarray:
    """3D Slicer may save only the box round the segments, and where that lies in the image."""
    (left, top, *_), (width, height) = offset, target.size
    right, bottom = width - left - planes.shape[2], height - top - planes.shape[1]
    if min(left, top, right, bottom) < 0:
        raise Flaw("it reaches beyond the image. Was it drawn on another one?")
    if not (left or top) and right and bottom:
        return planes  # as far as can be told, it is the whole of a smaller image
    return np.pad(planes, ((0, 0), (top, bottom), (left, right)))


def _upright(
    values: np.ndarray, steps: np.ndarray, origin: np.ndarray, target: Target
) -> np.ndarray:
    """Rows by columns. `steps` has a column for each of the file's axes, in ITK's directions."""
    if abs(steps[0, 1]) > abs(steps[0, 0]):
        values, steps = values.T, steps[:, ::-1]
    smaller = values.size < math.prod(target.size)
    # A reversed axis starts at the picture's far side. One that starts at 0 only has numpy's signs.
    for axis, length in enumerate(values.shape[::-1]):
        step = steps[axis, axis]
        if step < 0 and math.isclose(origin[axis], -step * (length - 1), abs_tol=-1.01 * step):
            values = np.flip(values, 1 - axis)
        elif smaller and abs(origin[axis]) > abs(step) > 0:
            raise Flaw("it is cropped out of the image. Save it at the image's size")
    if values.shape != target.size or not _is_from_numpy(steps, target):
        return values
    # The size tells which axis came first, but for a square only the picture can.
    square = target.size[0] == target.size[1]
    return values if square and not fits_better(values.T > 0, values > 0, target.path) else values.T


def _is_from_numpy(steps: np.ndarray, target: Target) -> bool:
    """Whether an array was saved as it was, with an identity for NIfTI's affine."""
    return bool((steps == -np.eye(2)).all()) and not is_turned(target.path)
