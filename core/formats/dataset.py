"""A folder that `train` reads: upright pixels and masks, with nothing that names a patient."""

from collections.abc import Sequence
from pathlib import Path

from dermotrace.core.csv_files import read_csv, write_csv
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import mask_png
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study import holdout
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

KEY_FILE = "dataset-key.csv"


class DatasetWriter(Writer):
    """Writes images and masks under codes, and says which are held out.

    `barred` are the images that may be on neither side, and so are not to be written.
    """

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        super().__init__(study, chosen, folder, keep_names)
        training, held = holdout.split(holdout.cases_of(study, chosen))
        sides = {chosen[i].name: False for i in training} | {chosen[i].name: True for i in held}
        holdout.fix_sides(study, sides)
        self._splits = {name: "val" if held_out else "train" for name, held_out in sides.items()}
        self.barred = {item.name for item in chosen} - sides.keys()
        if not keep_names:
            self.stems = {
                item.name: f"DT_{blob_name(item.work.key.encode())[:12]}" for item in chosen
            }
            study.check_in_reach()
            key = study.review_folder / KEY_FILE
            known = {row["code"]: row["image"] for row in read_csv(key)} if key.exists() else {}
            known |= {code: name for name, code in self.stems.items()}
            write_csv(key, [{"code": code, "image": name} for code, name in known.items()])

    def files(self, item: Chosen) -> list[str]:
        stem = self.stems[item.name]
        return [
            f"images/{stem}.png",
            f"masks/{stem}{mask_png.ENDING}",
            *self.attribute_files(item, f"masks/{stem}"),
        ]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        self.write_picture(item, paths[0])
        paths[1].write_bytes(mask_png.encode(outline, proposed=item.by_model))
        self.write_attributes(item, paths[2:])

    def describe(self, item: Chosen) -> dict[str, object]:
        return {"image": self.files(item)[0], "split": self.side_of(item.name)}

    def side_of(self, name: str) -> str:
        """The image's split: "train" or "val"."""
        return self._splits.get(name, "val")
