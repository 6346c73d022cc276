"""Choose and install the build of torch that this computer's NVIDIA card and driver can run."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from commands import SetupError, output_of, pip_install, say
from project import TORCH

INDEX = "https://download.pytorch.org/whl/"
TESTED_TORCH = "torch==2.13.0"
CUDA_12_DRIVER = 527 if sys.platform == "win32" else 525


class Card(NamedTuple):
    """The driver's major version, and the compute capability: 0 if the driver does not tell."""

    driver: int
    capability: float


class Build(NamedTuple):
    """A CUDA build, its oldest driver, its range of cards, and the same build on PyPI for Linux."""

    name: str
    driver: int
    lowest: float
    highest: float
    on_pypi: str | None

    def runs_on(self, card: Card) -> bool:
        return card.driver >= self.driver and self.lowest <= card.capability <= self.highest


# Best first: torch stopped making cu128 sooner than cu126. From "PyTorch CUDA Support Matrix".
BUILDS = (
    Build("cu130", 580, 7.5, float("inf"), TESTED_TORCH),
    Build("cu126", CUDA_12_DRIVER, 5.0, 9.0, None),
    Build("cu128", CUDA_12_DRIVER, 7.5, 12.1, "torch==2.10.0"),
)


def nvidia_cards() -> list[Card]:
    for fields in ("driver_version,compute_cap", "driver_version"):  # old drivers lack the second
        table = output_of("nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader") or ""
        if rows := re.findall(r"^(\d+)[\d.]*(?:, *([\d.]+))?", table, re.MULTILINE):
            return [Card(int(driver), float(capability or 0)) for driver, capability in rows]
    return []


def builds_for(cards: list[Card]) -> list[Build]:
    """The builds that run on the newest card, those that serve the most cards first."""
    builds = [build for build in BUILDS if cards and build.runs_on(max(cards))]
    return sorted(builds, key=lambda build: -sum(map(build.runs_on, cards)))


def sources(builds: list[Build], platform: str = sys.platform) -> list[list[str]]:
    """pip's arguments for these builds, best first; with no builds, for the CPU's.

    PyPI comes second, for networks that allow nothing else. Its torch has CUDA on Linux only.
    """

    def index(name: str) -> list[str]:
        return [TORCH, "--index-url", INDEX + name, "--retries", "1", "--timeout", "20"]

    if not builds:  # a mirror may have the tested version as a CPU build
        return [index("cpu"), [TESTED_TORCH]] if platform == "linux" else [[TORCH]]
    on_pypi = [[build.on_pypi] for build in builds if build.on_pypi and platform == "linux"]
    return [*(index(build.name) for build in builds), *on_pypi]


def installed_build(python: Path) -> str | None:
    """Which of `BUILDS` the environment's torch is like, "cpu", or None if it has none."""
    cuda = output_of(python, "-I", "-c", "import torch; print(torch.version.cuda)")
    if cuda is None:
        return None
    alike = {"13.": "cu130", "12.6": "cu126", "12.8": "cu128", "12.9": "cu128"}
    return next((name for start, name in alike.items() if cuda.startswith(start)), "cpu")


def install_first(python: Path, choices: list[list[str]]) -> bool:
    """Replace torch with the first that can be had. If none can, the environment is unchanged."""
    for arguments in choices:
        with suppress(SetupError):
            pip_install(python, "--force-reinstall", *arguments)
            return True
    return False


def provide_torch(python: Path, cards: list[Card]) -> bool:
    """Install a suitable torch unless there is one. Returns whether anything was installed."""
    builds, present = builds_for(cards), installed_build(python)
    names = [build.name for build in builds]
    if present in names:
        return False
    installed = bool(builds) and install_first(python, sources(builds))
    if installed and installed_build(python) in names:  # a mirror may serve another build
        return True
    if cards:
        say(f"Dermotrace will use the processor, which is slower. {why_not(max(cards), builds)}")
    return installed or (present is None and install_first(python, sources([])))


def why_not(card: Card, builds: list[Build]) -> str:
    if builds:
        return (
            f"The graphics card needs torch from {INDEX}{builds[0].name}, which could not be "
            "fetched. To try again, delete the folder .venv and run this again."
        )
    oldest = min(build.lowest for build in BUILDS)
    if 0 < card.capability < oldest:
        return (
            f"The graphics card is too old: its compute capability is {card.capability}, and "
            f"torch needs {oldest}."
        )
    if not card.capability and card.driver >= CUDA_12_DRIVER:
        return "nvidia-smi does not tell the graphics card's compute capability."
    return (
        f"The NVIDIA driver, {card.driver}, is too old. Install {BUILDS[0].driver} or later from "
        "https://www.nvidia.com/drivers/ and run this again."
    )
