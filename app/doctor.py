"""What is installed, which device does the outlining and why, and whether the whole job works."""

import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import torch

from dermotrace.app import device_checks
from dermotrace.app.display import require_display
from dermotrace.core.errors import UserError
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.names import Format
from dermotrace.core.geometry.metrics import compare
from dermotrace.core.home import home, version
from dermotrace.core.images.masks import read_mask
from dermotrace.core.images.synthetic import write_demo
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter
from dermotrace.models.devices import CPU, inference_dtype

LIBRARIES = (
    "torch",
    "PySide6",
    "numpy",
    "PIL",
    "cv2",
    "shapely",
    "pydicom",
    "highdicom",
    "transformers",
)


def examine(*, thorough: bool = False) -> tuple[str, bool]:
    """A report to read, and whether every check passed. No display is needed.

    `thorough` also proves the device: against the CPU, in a short fine-tune, and with timings.
    """
    facts = {
        "Dermotrace": version(),
        "System": f"{platform.platform()}, Python {platform.python_version()}",
        "Libraries": ", ".join(map(_library, LIBRARIES)),
        "Own folder": str(home()),
        "Device": _device(),
        "Window": _window(),
    }
    healthy = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_demo(folder, count=1, size=(640, 480))
        checks: dict[str, Callable[[], str]] = {"Outlining": partial(_outline, folder)}
        checks |= {f"Export {form}": partial(_export, folder, form) for form in Format}
        if thorough:
            checks |= {
                "Against the CPU": partial(device_checks.against_the_cpu, folder),
                "Speed": device_checks.speed,
                "Fine-tuning": partial(device_checks.finetune, folder / "clinic"),
            }
        for name, check in checks.items():
            try:
                facts[name] = f"ok{check()}"
            except Exception as error:  # the point is to report whatever is broken
                facts[name], healthy = f"FAILED: {type(error).__name__}: {error}", False
    return "\n".join(f"{name + ':':<18}{value}" for name, value in facts.items()), healthy


def _library(name: str) -> str:
    try:
        return f"{name} {import_module(name).__version__}"
    except ImportError as error:
        return f"{name} not installed" if error.name == name else f"{name} broken ({error})"


def _device() -> str:
    if torch.cuda.is_available():
        card = f"the graphics card {torch.cuda.get_device_name()}, with CUDA {torch.version.cuda}"
        if str(torch.version.cuda) >= "13" and torch.cuda.get_device_capability() < (7, 5):
            return f"{card}, which is too new for it: install torch's cu126 build"
        return card
    cpu = f"the processor, in {str(inference_dtype(CPU)).removeprefix('torch.')}"
    if not shutil.which("nvidia-smi"):
        return f"{cpu}, as there is no NVIDIA graphics card with a driver"
    if not torch.version.cuda:
        return (
            f"{cpu}. This build of torch cannot use the NVIDIA card: install Dermotrace's "
            "CUDA build"
        )
    return f"{cpu}. CUDA {torch.version.cuda} did not start: update the NVIDIA driver"


def _window() -> str:
    try:
        require_display()
    except UserError as error:
        return str(error)
    return "a display is available"


def _outline(folder: Path) -> str:
    segmenter = Segmenter.load()
    mask = segmenter.propose_file(next(folder.glob("images/*.jpg"))).outline.to_mask()
    dice = compare(mask, read_mask(next(folder.glob("masks/*")))).dice
    if dice < 0.6:
        raise UserError(f"{segmenter.name} missed a plain lesion (Dice {dice:.2f})")
    return (
        f", Dice {dice:.2f} with {segmenter.name} on {segmenter.device}. {segmenter.notice}"
    ).rstrip()


def _export(folder: Path, form: Format) -> str:
    study = Study(folder / "images", "doctor")
    import_outlines(study, folder / "masks")
    _, problems = export(study, select(study), folder / form, form)
    if problems:
        raise UserError(problems[0])
    return ""
