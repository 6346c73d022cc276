"""The training dataset in nnU-Net's layout for 2D colour pictures."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dermotrace.core import png
from dermotrace.core.atomic import replacing
from dermotrace.core.formats.dataset import DatasetWriter
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.lesion_label import LESION
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

DESCRIPTION, SPLITS = "dataset.json", "splits_final.json"


class NnUnetWriter(DatasetWriter):
    shared = (DESCRIPTION, SPLITS)

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        super().__init__(study, chosen, folder, keep_names)
        # nnU-Net takes no subfolders. No file's name holds a slash, so these stay distinct.
        self.stems = {n: s.replace("+", "++").replace("/", "+-") for n, s in self.stems.items()}
        self._present: list[str] = []

    def files(self, item: Chosen) -> list[str]:
        case = self.stems[item.name]
        # Its label maps cannot overlap, so the other labels lie beside them.
        attributes = self.attribute_files(item, f"attributes/{case}")
        return [f"imagesTr/{case}_0000.png", f"labelsTr/{case}.png", *attributes]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        self.write_picture(item, paths[0])
        paths[1].write_bytes(png.encode(outline.to_mask().view(np.uint8)))
        self.write_attributes(item, paths[2:])
        self._present.append(item.name)

    def keep(self, item: Chosen) -> None:
        self._present.append(item.name)

    def finish(self) -> None:
        description = {
            "channel_names": {"0": "R", "1": "G", "2": "B"},
            "labels": {"background": 0, LESION: 1},
            "numTraining": len(self._present),
            "file_ending": ".png",
        }
        fold = {
            side: sorted(self.stems[name] for name in self._present if self.side_of(name) == side)
            for side in ("train", "val")
        }
        for name, document in ((DESCRIPTION, description), (SPLITS, [fold])):
            with replacing(self.folder / name) as path:
                path.write_text(json.dumps(document, indent=2), "ascii")
