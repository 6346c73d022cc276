"""Two visits of one lesion, read and aligned off the GUI thread."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage

from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.core.analysis.changes import Visit, placement, scales_conflict
from dermotrace.core.errors import UserError
from dermotrace.core.images.alignment import Alignment, align
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Size
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import LoadedImage, load_image
from dermotrace.core.study.study import Study

SHARP_SIDE = 2000


@dataclass(frozen=True)
class VisitImage:
    """`levels` are its picture, small and large."""

    visit: Visit
    image: LoadedImage
    identity: Identity
    levels: tuple[QImage, ...]

    @property
    def size(self) -> Size:
        return self.identity.header.size


@dataclass(frozen=True)
class VisitPair:
    earlier: VisitImage
    later: VisitImage
    automatic: Alignment

    @property
    def conflict(self) -> str:
        """Why the two scales cannot both be right, or ""."""
        return scales_conflict(self.earlier.visit, self.later.visit, self.automatic)

    def placed(self, alignment: Alignment) -> np.ndarray:
        """3×3, from the earlier picture's points to where they are shown on the later."""
        sizes = self.earlier.size, self.later.size
        return placement(self.earlier.visit, self.later.visit, alignment, sizes)


def load_pair(study: Study, model: str, earlier: Visit, later: Visit) -> VisitPair:
    loaded, previews = [], []
    for visit in (earlier, later):
        image = load_image(study, visit.name, model)
        if not (image.picture and image.identity):
            raise UserError(image.error)
        previews.append(image.picture.pixels)
        levels = [qimage(image.picture.pixels)]
        if image.picture.reduced:
            levels.append(qimage(read_preview(study.folder / visit.name, SHARP_SIDE).pixels))
        loaded.append(VisitImage(visit, image, image.identity, tuple(levels)))
    zooms = [one.size[0] / pixels.shape[1] for one, pixels in zip(loaded, previews, strict=True)]
    return VisitPair(loaded[0], loaded[1], align(*previews).zoomed(*zooms))
