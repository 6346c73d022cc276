"""What an export format must be able to do."""

from collections.abc import Sequence
from pathlib import Path

from dermotrace.core import png
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import mask_png
from dermotrace.core.images.pairing import output_stems
from dermotrace.core.images.read import read_image
from dermotrace.core.study.labels import label_names, slug
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study


class Writer:
    """Writes the chosen outlines into `folder`. `write` is called from several threads."""

    shared: tuple[str, ...] = ()
    """The files that `finish` writes."""
    has_one_file_of_outlines = False
    """Whether the outlines are in a `shared` file, so that none can be kept when it is replaced."""

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        self.study, self.folder = study, folder
        self.stems = output_stems(study.names)
        self._label_names = label_names(study)

    def files(self, item: Chosen) -> list[str]:
        """The files that are written for this image alone, relative to the folder."""
        raise NotImplementedError

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        """Write one image's `files` to `paths`, which are renamed once all are complete."""
        raise NotImplementedError

    def keep(self, item: Chosen) -> None:
        """Note for `finish` that this image's files stay as an earlier export wrote them."""

    def label_names(self, *items: Chosen) -> list[str]:
        """The labels that were looked for on any of these images, in the study's order."""
        return [self._label_names.get(key, key) for key in self._keys(items)]

    def labels(self, item: Chosen) -> dict[str, Outline]:
        """In the order of `label_names`, each one's outline. It is empty if the label is absent."""
        outlines = item.labels()
        return {self._label_names.get(key, key): outlines[key] for key in self._keys([item])}

    def attribute_files(self, item: Chosen, stem: str, suffix: str = ".png") -> list[str]:
        """A file for each label, named as in ISIC's task 2."""
        return [f"{stem}_attribute_{slug(name)}{suffix}" for name in self.label_names(item)]

    def write_picture(self, item: Chosen, path: Path) -> None:
        """The image's upright sRGB pixels as PNG, with none of its metadata."""
        path.write_bytes(png.encode(read_image(self.study.folder / item.name).pixels))

    def write_attributes(self, item: Chosen, paths: Sequence[Path]) -> None:
        for outline, path in zip(self.labels(item).values(), paths, strict=True):
            path.write_bytes(mask_png.encode(outline))

    def describe(self, item: Chosen) -> dict[str, object]:
        """The manifest's first columns."""
        return {"image": item.name}

    def finish(self) -> None:
        """Write whatever covers all the images."""

    def _keys(self, items: Sequence[Chosen]) -> list[str]:
        used = {key for item in items for key in item.label_keys}
        return [key for key in dict.fromkeys([*self._label_names, *sorted(used)]) if key in used]
