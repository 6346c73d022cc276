"""What an export format must be able to do."""

from collections.abc import Sequence
from pathlib import Path

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.pairing import output_stems
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study


class Writer:
    """Writes the chosen outlines into `folder`. `write` is called from several threads."""

    shared: tuple[str, ...] = ()
    """The files that `finish` writes."""

    def __init__(
        self, study: Study, chosen: Sequence[Chosen], folder: Path, keep_names: bool
    ) -> None:
        self.study, self.folder = study, folder
        self.stems = output_stems(study.names)

    def files(self, item: Chosen) -> list[str]:
        """All that holds this image's outline, relative to the folder."""
        raise NotImplementedError

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        """`paths` stand in for `files`, and take their names once all are complete."""
        raise NotImplementedError

    def describe(self, item: Chosen) -> dict[str, object]:
        """The manifest's first columns."""
        return {"image": item.name}

    def finish(self) -> None:
        """Write whatever covers all the images."""
