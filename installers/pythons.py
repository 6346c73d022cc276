"""Find or fetch a Python for which every dependency has a wheel."""

from __future__ import annotations

import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from commands import SetupError, apt_install, output_of, pip_install, say, succeeds
from project import PYTHONS, ROOT

FETCHED = ROOT / ".venv-python"
# Wheels exist only for these, whatever Python is running. Windows on Arm emulates x86-64.
SYSTEMS = {"win32": "windows-x86_64-none", "darwin": "macos-aarch64-none"}
DESCRIBE = """
import json, platform, sys, sysconfig
print(json.dumps([
    getattr(sys, "_base_executable", sys.executable),
    "%d.%d" % sys.version_info[:2],
    sysconfig.get_platform() if sys.platform == "win32"
    else sys.platform + "-" + platform.machine(),
    sys.implementation.name == "cpython" and sys.maxsize > 2**32
    and not sysconfig.get_config_var("Py_GIL_DISABLED"),
]))
"""


class Python(NamedTuple):
    """An interpreter. It is `standard` if it is 64-bit CPython, and not free-threaded."""

    path: str
    version: str
    system: str
    standard: bool

    @property
    def suitable(self) -> bool:
        systems = ("win-amd64", "darwin-arm64", "linux-x86_64", "linux-aarch64")
        return self.standard and self.version in PYTHONS and self.system in systems


def describe(*command: str | Path) -> Python | None:
    """The interpreter behind a command, or None if it does not run."""
    printed = output_of(*command, "-I", "-c", DESCRIBE)
    return Python(*json.loads(printed.splitlines()[-1])) if printed else None


def suitable_python() -> Python:
    """The Python that is running if it will do, else an installed one, else a fetched one."""
    refuse_intel_mac()
    python = find() or fetch()
    if not python:
        raise SetupError(
            f"Dermotrace needs 64-bit Python {PYTHONS[0]} to {PYTHONS[-1]}, and could neither find "
            f"nor fetch one. {how_to_install()} Then run this same command again."
        )
    return python


def refuse_intel_mac() -> None:
    # Under Rosetta, Apple silicon calls itself x86_64 too; only the kernel knows.
    if (
        sys.platform == "darwin"
        and platform.machine() == "x86_64"
        and output_of("/usr/sbin/sysctl", "-n", "hw.optional.arm64") != "1"
    ):
        raise SetupError(
            "Dermotrace cannot run on a Mac with an Intel processor, for which PyTorch is no "
            "longer made. Use a Mac with Apple silicon, or a Windows or Linux computer."
        )


def find() -> Python | None:
    pythons = (describe(*command) for command in candidates())
    return next((python for python in pythons if python and python.suitable), None)


def candidates() -> Iterator[list[str]]:
    yield [sys.executable]
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for version in PYTHONS:
        yield ["py", f"-{version}"] if sys.platform == "win32" else [f"python{version}"]
        for folder, pattern in (
            (pyenv / "versions", f"{version}.*/bin/python"),
            (FETCHED, f"cpython-{version}.*/bin/python3"),
            (FETCHED, f"cpython-{version}.*/python.exe"),
        ):
            yield from ([str(path)] for path in folder.glob(pattern))


def fetch() -> Python | None:
    """Have uv download a Python into the checkout. Nothing else on the computer changes."""
    running = describe(sys.executable)
    if not running:
        return None
    say(f"Python {running.version} as installed here will not do. Fetching Python {PYTHONS[-1]}.")
    request = "-".join(filter(None, ["cpython", PYTHONS[-1], SYSTEMS.get(sys.platform)]))
    helper = create_environment(running, FETCHED / "uv")
    try:
        pip_install(helper, "-q", "uv>=0.14")
    except SetupError as error:
        say(str(error))
        return None
    # A hospital's proxy is trusted only by the system's own certificates.
    options = ["--system-certs", "--no-bin", "--no-registry", "--install-dir", str(FETCHED)]
    succeeds(helper, "-m", "uv", "python", "install", *options, request)
    shutil.rmtree(FETCHED / "uv", ignore_errors=True)
    return find()


def how_to_install() -> str:
    version = PYTHONS[-1]
    if sys.platform == "win32":
        return (
            f'Install Python {version} with the "Windows installer (64-bit)" from '
            "https://www.python.org/downloads/windows/."
        )
    if sys.platform == "darwin":
        return f"Install Python {version} from https://www.python.org/downloads/macos/."
    if shutil.which("dnf"):
        return f"Run: sudo dnf install python{version}."
    return (
        f"Install the packages python{version} and python{version}-venv (on Ubuntu, from "
        f"ppa:deadsnakes/ppa), or run: pyenv install {version}."
    )


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def create_environment(python: Python, folder: Path) -> Path:
    """Make `folder` a new virtual environment, and return its interpreter."""
    package = f"python{python.version}-venv"
    if output_of(python.path, "-m", "ensurepip", "--version") is None and not apt_install(package):
        raise SetupError(f"Python's venv module is missing. Run: sudo apt-get install {package}")
    if not succeeds(python.path, "-m", "venv", "--clear", folder):
        raise SetupError(
            f"{folder} could not be made, as shown above. Close Dermotrace if it is open, and "
            "keep the checkout in a folder that you may write to."
        )
    return python_in(folder)
