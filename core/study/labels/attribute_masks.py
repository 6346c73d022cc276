"""Reference masks of labels, named `<stem>_attribute_<label>.png` as in ISIC's task 2."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from dermotrace.core.images.file_names import split_attribute
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.images.read import reading
from dermotrace.core.picture import Mask, check_size
from dermotrace.core.storage.records import Label
from dermotrace.core.study.labels.catalogue import slug


class AttributeMasks:
    """Each label's masks, paired with the images like lesions'. `files` are by relative name."""

    def __init__(self, images: Sequence[str], files: Mapping[str, Path]) -> None:
        by_label = defaultdict[str, dict[str, Path]](dict)
        for name, path in files.items():
            own, label = split_attribute(name)
            by_label[slug(label)][f"{own}.png"] = path
        self._pairings = {label: Pairing(images, masks) for label, masks in by_label.items()}

    def __bool__(self) -> bool:
        return bool(self._pairings)

    @property
    def files(self) -> list[Path]:
        return [path for pairing in self._pairings.values() for path in pairing.masks.values()]

    def mask_for(self, image: str, label: Label) -> Path | None:
        pairing = self._pairings.get(slug(label.name)) or self._pairings.get(label.key)
        return pairing.mask_for(image) if pairing else None


def read_attribute(path: Path) -> Mask:
    """The bright pixels or, if any are transparent, the opaque ones.

    Unlike a lesion's mask it may be all thin lines, or cover the picture, so nothing is inferred.
    """
    with reading(path), Image.open(path, formats=["PNG"]) as file:
        check_size(file.size)
        ImageOps.exif_transpose(file, in_place=True)
        if file.has_transparency_data and np.ptp(alpha := np.asarray(file.convert("RGBA"))[..., 3]):
            return alpha > alpha.max() // 2
        values = np.asarray(file.convert("RGB") if file.mode in ("P", "LA", "RGBA") else file)
    values = values.max(axis=2) if values.ndim == 3 else values
    return np.asarray(values > values.max() // 2)
