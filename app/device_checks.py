"""The checks of `doctor --thorough`, which prove the device that does the work.

Each returns words to follow "ok", or raises what is wrong. None changes the user's models.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from dermotrace.core.errors import UserError
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.geometry.metrics import compare
from dermotrace.core.images.synthetic import write_demo
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter
from dermotrace.models.devices import choose_device
from dermotrace.models.nets.contract import network_input
from dermotrace.models.tuning.outcome import FEWEST_OUTLINES, Outcome, Request
from dermotrace.models.tuning.process import TuningProcess

LEAST_AGREEMENT = 0.98
TIMING_SECONDS, TRAINING_SECONDS = 1.0, 5.0


def against_the_cpu(demo: Path) -> str:
    ours, image = Segmenter.load(), next(demo.glob("images/*.jpg"))
    if ours.device == "cpu" and not ours.notice:
        return ", as the processor is the device"
    masks = [m.propose_file(image).outline.to_mask() for m in (ours, Segmenter.load(device="cpu"))]
    if ours.notice:
        raise UserError(ours.notice)
    if (dice := compare(masks[0], masks[1]).dice) < LEAST_AGREEMENT:
        raise UserError(f"the graphics card's outline differs from the CPU's (Dice {dice:.3f})")
    return f", Dice {dice:.3f} between the two outlines"


def speed() -> str:
    """One forward pass, from pixels on the host to logits on the host."""
    segmenter = Segmenter.load()
    views = np.random.default_rng(0).integers(0, 256, (1, *segmenter.card.size, 3), np.uint8)
    ours = _milliseconds(lambda: segmenter.run(views))
    network = segmenter.model.copy().network.to(place := segmenter.place)
    with torch.inference_mode():
        plain = _milliseconds(
            lambda: network(network_input(torch.from_numpy(views), place).contiguous()).cpu()
        )
    return (
        f", {ours:.1f} ms for a forward pass on {segmenter.device}, against {plain:.1f} ms in "
        f"plain fp32 torch ({plain / ours:.1f}×)"
    )


def finetune(folder: Path) -> str:
    """A few steps on synthetic outlines, in the process that the Fine-tune button starts."""
    write_demo(folder, count=FEWEST_OUTLINES + 4, size=(320, 240))
    import_outlines(study := Study(folder / "images", "doctor"), folder / "masks")
    start, steps = time.monotonic(), 0
    process = TuningProcess(Request((study.folder,), study.reader, seconds=TRAINING_SECONDS))
    try:
        while not isinstance(outcome := process.receive(), Outcome):
            steps += outcome.seconds_left is not None
    finally:
        process.stop()
    if not steps or not outcome.checked:
        raise UserError(outcome.reason)
    if outcome.device != choose_device().type:
        raise UserError("the graphics card failed or was full, so the processor did the training")
    return f", {steps} steps on {outcome.device}, {time.monotonic() - start:.0f} s in all"


def _milliseconds(work: Callable[[], object]) -> float:
    """The median time, after a first run that sets the device up."""
    work()
    times: list[float] = []
    while sum(times) < TIMING_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
