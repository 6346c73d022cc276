"""The model, loaded and run in a lane of its own."""

import ctypes
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.garbage import long_lived
from dermotrace.core.errors import UserError
from dermotrace.core.progress import Cancelled
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.card import model_hash

if TYPE_CHECKING:
    from dermotrace.models import Segmenter

FOR_SCORES = "scipy.spatial", "PIL.PngImagePlugin"
"""Another lane that imported these during torch's dlopen would wait for it, holding the GIL."""
FIRST_PAINT_SECONDS = 0.05
"""Long enough for the first picture to be up before other work competes."""


@dataclass(frozen=True)
class ModelFile:
    """The model that is to be used, or the `error` that says why there is none.

    With neither, it is still being looked for.
    """

    path: Path = Path()
    hash: str = ""
    error: Exception | None = None

    @classmethod
    def for_study(cls, study: Study | None) -> "ModelFile":
        """The study's, if it has fixed one, and otherwise the library's. This reads files."""
        try:
            path = library.for_study(study) if study else library.in_use().path
            return cls(path, model_hash(path))
        except (UserError, OSError) as error:
            return cls(error=error)


class ModelLoader(QObject):
    """`hash` is known at once, so cached proposals show before torch has even been imported."""

    changed = Signal()
    notice = Signal(str)

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self.lane, self._loading = workers.lane("propose"), workers.lane("load model", local=True)
        self._afterwards = workers.lane("imports", behind=self.lane)
        self.name = self.hash = self.failure = ""
        self.segmenter: Segmenter | None = None
        self._path: Path | None = None
        self._told = ""

    def use(self, model: ModelFile) -> None:
        if model.error:
            self.do_without(model.error)
        elif model.hash != self.hash:
            self.name, self.hash, self.failure = model.path.stem, model.hash, ""
            self.segmenter, self._path = None, model.path if model.hash else None
            self.changed.emit()

    def do_without(self, error: Exception) -> None:
        self.segmenter, self._path, self.hash, self.failure = None, None, "", str(error)
        self.notice.emit(f"There is no model to outline with, but you can draw by hand. {error}")
        self.changed.emit()

    def warm_up(self, *, awaited: bool = False) -> None:
        """Start loading. Called any sooner than this, it would delay the first picture.

        If it is `awaited` for the outline on the screen, there is nothing to score until then.
        """

        def loaded(_: None) -> None:
            self.tell()
            self._afterwards.submit(partial(_import, FOR_SCORES))

        if path := self._path:
            self._path = None
            load = partial(self._load, path, () if awaited else FOR_SCORES)
            self._loading.submit(load, loaded, self.do_without, key="load")

    def for_job(self) -> "Callable[[], Segmenter] | None":
        """What a job calls for the model before each image. It lets the open image go first."""

        def get() -> "Segmenter":
            self.lane.wait_for_rest()
            if (segmenter := self.wait_for_model()).hash != wanted:
                raise Cancelled
            return segmenter

        self.warm_up()
        wanted = self.hash
        return None if self.failure else get

    def wait_for_model(self) -> "Segmenter":
        """For use off the GUI thread, after `warm_up`."""
        self._loading.wait_for_rest()
        if not self.segmenter:
            raise UserError("There is no model to outline with.")
        return self.segmenter

    def tell(self) -> None:
        """Pass on a change of device, once."""
        state = f"{self.segmenter.hash} {self.segmenter.device}" if self.segmenter else ""
        if state != self._told:
            self._told = state
            if self.segmenter and self.segmenter.notice:
                self.notice.emit(self.segmenter.notice)
            self.changed.emit()

    def _load(self, path: Path, first: Sequence[str]) -> None:
        if "torch" not in sys.modules:
            time.sleep(FIRST_PAINT_SECONDS)
            _import(first)
            _import_torch_gently()
        from dermotrace.models import Segmenter

        segmenter = Segmenter.load(path)
        if segmenter.hash == self.hash:
            self.segmenter = segmenter


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def _import_torch_gently() -> None:
    """Importing torch holds the GIL for up to half a second, in dlopen and in garbage collection.

    ctypes lets go of the GIL around a call, so its libraries are opened that way first.
    """
    with long_lived():
        if sys.platform == "linux" and (spec := find_spec("torch")) and spec.origin:
            folder = Path(spec.origin).parent / "lib"
            for name in ("libtorch_global_deps.so", "libtorch_cpu.so", "libtorch.so"):
                ctypes.CDLL(None).dlopen(bytes(folder / name), 1)
        import torch  # noqa: F401
