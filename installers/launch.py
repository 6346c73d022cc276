"""Set Dermotrace up from this checkout, and start it. Python 3.8 or later can run this.

    python installers/launch.py [ARGUMENTS]          the same as: dermotrace ARGUMENTS
    python installers/launch.py test [ARGUMENTS]     the same as: pytest ARGUMENTS

The environment is `.venv` in the checkout. The network is used only to install what is missing.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # Python leaves it out under PYTHONSAFEPATH

import pythons
import torch_builds
from commands import SetupError, apt_install, output_of, pip_install, say
from project import PYPROJECT, ROOT

VENV = ROOT / ".venv"
PYTHON = pythons.python_in(VENV)
QT_LIBRARIES = ROOT / "resources" / "qt-libraries.txt"


def main(arguments: list[str]) -> int:
    testing = arguments[:1] == ["test"]
    if sys.platform == "linux":
        provide_qt_libraries(
            needed=testing or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
        )
    try:
        install("pretrained,test" if testing else "pretrained")
    except (SetupError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("The set-up was stopped. Run this again to go on.")
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    command = [str(PYTHON), "-P", "-m", "dermotrace.app.cli", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    return subprocess.call(command)


def install(extras: str) -> None:
    """Bring `.venv` in line with pyproject.toml and the graphics card, if either has changed."""
    packages, hardware = VENV / "installed.txt", VENV / "cards.txt"
    digest = hashlib.sha256(PYPROJECT.encode() + bytes(ROOT)).hexdigest()
    wanted, cards = f"{digest} {extras}", torch_builds.nvidia_cards()
    python = pythons.describe(PYTHON)
    usable = python is not None and python.suitable
    if usable and records(packages, wanted) and records(hardware, repr(cards)):
        return
    say("Setting Dermotrace up. This takes a few minutes, once.")
    if not usable or output_of(PYTHON, "-m", "pip", "--version") is None:
        pythons.create_environment(pythons.suitable_python(), VENV)
    if torch_builds.provide_torch(PYTHON, cards) or not records(packages, wanted):
        packages.unlink(missing_ok=True)
        pip_install(PYTHON, "-q", "-e", f"{ROOT}[{extras}]")
        packages.write_text(wanted)
    hardware.write_text(repr(cards))


def records(stamp: Path, text: str) -> bool:
    return stamp.exists() and stamp.read_text().startswith(text)


def provide_qt_libraries(*, needed: bool) -> None:
    missing = missing_packages()
    if missing and (needed or os.geteuid() == 0) and not apt_install(*missing):
        say(f"The window needs some system libraries. Run: {install_command(missing)}")


def missing_packages() -> list[str]:
    """Debian's names for those of Qt's system libraries that cannot be loaded."""
    missing = []
    for library, package in map(str.split, QT_LIBRARIES.read_text().splitlines()):
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def install_command(packages: list[str]) -> str:
    if shutil.which("dnf"):
        lines = map(str.split, QT_LIBRARIES.read_text().splitlines())
        return "sudo dnf install " + " ".join(
            f"'{lib}()(64bit)'" for lib, package in lines if package in packages
        )
    return f"sudo apt-get install {' '.join(packages)}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
