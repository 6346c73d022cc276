"""From an image to a proposal."""

from os import PathLike
from pathlib import Path

import numpy as np
import torch

from dermotrace.core.editing.proposal import Proposal, adjusted
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Pixels, Size
from dermotrace.models import library
from dermotrace.models.card import model_hash
from dermotrace.models.devices import CPU, GpuFailed, choose_device, gpu_failures
from dermotrace.models.model import Model
from dermotrace.models.preprocess import WORKING_SIDE, Logits, logit_map, working_copy
from dermotrace.models.runtime import Runtime


class Segmenter:
    """One model on one device, which outlines images. Any thread may use it.

    If the graphics card fails, it goes on with the CPU, and `notice` says why.

    Examples
    --------
    >>> segmenter = Segmenter.load()
    >>> proposal = segmenter.propose_file("demo/images/synthetic_01.jpg")
    >>> mask = proposal.outline.to_mask()
    """

    def __init__(
        self, model: Model, device: torch.device, name: str = "", digest: str = ""
    ) -> None:
        self.model, self.card, self.name, self.hash = model, model.card, name, digest
        self.notice = ""
        try:
            with gpu_failures(device):
                self._runtime = Runtime(model.network, device)
        except GpuFailed as failure:
            self._fall_back(failure)

    @classmethod
    def load(cls, name: str | Path | None = None, device: str = "auto") -> "Segmenter":
        """Load a model, ready to outline.

        Parameters
        ----------
        name
            A name or hash in the library, or a model file. The default is the model in use.
        device
            `cpu`, `cuda` or `mps`. `auto` is CUDA where there is one, and otherwise the CPU.

        Raises
        ------
        UserError
            If the model or the device is missing, or the file is damaged.
        """
        path = library.locate(name)
        return cls(Model.load(path), choose_device(device), path.stem, model_hash(path))

    @property
    def place(self) -> torch.device:
        """The torch device that is doing the work."""
        return self._runtime.device

    @property
    def device(self) -> str:
        """`cpu`, `cuda` or `mps`."""
        return self.place.type

    def propose(self, pixels: Pixels, size: Size | None = None) -> Proposal:
        """Outline the lesion in a picture.

        Parameters
        ----------
        pixels
            Upright RGB, uint8, height × width × 3, as `read_image` gives.
        size
            The full image's (width, height), if `pixels` is a reduced copy.

        Returns
        -------
        Proposal
            Its outline is in the full image's pixels, and empty if the model sees no lesion.
        """
        pixels = np.asarray(pixels)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ValueError(
                f"Pixels must be uint8, height × width × 3, not {pixels.dtype} {pixels.shape}. "
                "read_image(path).pixels gives that."
            )
        small = working_copy(pixels, max(WORKING_SIDE, *self.card.size))
        size = size or (pixels.shape[1], pixels.shape[0])
        plain = logit_map(self.run, small, self.card)
        logits = adjusted(plain, size, self.card.threshold, self.card.margin)
        # Rounded as the cache stores them, so that a cached proposal is the same proposal.
        logits = logits.astype(np.float16).astype(np.float32)
        return Proposal(logits, size, self.hash, small)

    def propose_file(self, path: str | PathLike[str]) -> Proposal:
        """Quicker than `propose`, as it decodes no more of the file than the network needs."""
        preview = read_preview(Path(path))
        return self.propose(preview.pixels, preview.header.size)

    def run(self, views: Pixels) -> Logits:
        """The network's own logits for N×H×W×3 views."""
        runtime = self._runtime
        try:
            with gpu_failures(runtime.device):
                return runtime(views)
        except GpuFailed as failure:
            self._fall_back(failure)
        return self._runtime(views)

    def _fall_back(self, failure: GpuFailed) -> None:
        self.notice = f"{failure} The processor is doing the outlining."
        self._runtime = Runtime(self.model.network, CPU)
