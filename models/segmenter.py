"""From an image to a proposal."""

import threading
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Pixels, Size
from dermotrace.models import distributed, library
from dermotrace.models.card import model_hash
from dermotrace.models.devices import choose_device
from dermotrace.models.margins import with_margin
from dermotrace.models.model import Model
from dermotrace.models.preprocess import WORKING_SIDE, Logits, logit_map, working_copy
from dermotrace.models.runtime import Runtime


class Segmenter:
    """One model on one device. If a GPU fails, it goes on with the CPU, and `notice` says why."""

    def __init__(
        self, model: Model, device: torch.device, name: str = "", digest: str = ""
    ) -> None:
        self.model, self.card, self.name, self.hash = model, model.card, name, digest
        self.notice = ""
        self._gpu_turn = threading.Lock()
        try:
            self._runtime = Runtime(model.network, device)
        except (RuntimeError, AssertionError) as error:  # torch asserts when built without CUDA
            self._fall_back(device, error)

    @classmethod
    def load(cls, name: str | Path | None = None, device: str = "auto") -> "Segmenter":
        """The model in use, another by its name, or a model file."""
        path = library.locate(name)
        place = distributed.own_device(choose_device(device))
        return cls(Model.load(path), place, path.stem, model_hash(path))

    @property
    def device(self) -> str:
        return self._runtime.device.type

    def propose(self, pixels: Pixels, size: Size | None = None) -> Proposal:
        """Outline upright RGB pixels. For a reduced copy, `size` is the full (width, height)."""
        pixels = np.asarray(pixels)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ValueError(
                f"Pixels must be uint8, height × width × 3, not {pixels.dtype} {pixels.shape}. "
                "read_image(path).pixels gives that."
            )
        small = working_copy(pixels, max(WORKING_SIDE, *self.card.size))
        logits = logit_map(self.run, small, self.card) - self.card.threshold
        stretch = small.shape[1] / logits.shape[1] * logits.shape[0] / small.shape[0]
        logits = with_margin(logits, self.card.margin, stretch)
        # Rounded as the cache stores them, so that a cached proposal is the same proposal.
        logits = logits.astype(np.float16).astype(np.float32)
        return Proposal(logits, size or (pixels.shape[1], pixels.shape[0]), self.hash, small)

    def propose_file(self, path: str | PathLike[str]) -> Proposal:
        """Quicker than `propose`, as it decodes no more of the file than the network needs."""
        preview = read_preview(Path(path))
        return self.propose(preview.pixels, preview.header.size)

    def run(self, views: Pixels) -> Logits:
        """The network's own logits for N×H×W×3 views."""
        if (runtime := self._runtime).device.type == "cpu":
            return runtime(views)
        with self._gpu_turn:
            try:
                return runtime(views)
            except RuntimeError as error:
                self._fall_back(runtime.device, error)
        return self._runtime(views)

    def _fall_back(self, device: torch.device, error: Exception) -> None:
        if device.type == "cpu":
            raise error
        full = isinstance(error, torch.OutOfMemoryError)
        cause = "ran out of memory" if full else f"failed ({str(error).splitlines()[0]})"
        self.notice = f"The graphics card {cause}, so the processor is doing the outlining."
        self._runtime = Runtime(self.model.network, torch.device("cpu"))
