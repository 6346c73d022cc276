"""Set Dermotrace up from this checkout, and start it. It needs only Python 3.11 or later.

    python installers/launch.py [ARGUMENTS]          the same as: dermotrace ARGUMENTS
    python installers/launch.py test [ARGUMENTS]     the same as: pytest ARGUMENTS

The environment is `.venv` in the checkout. The network is used only to install what is missing.
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH_INDEX = "https://download.pytorch.org/whl/"
TESTED_TORCH = "torch==2.13.0"
QT_LIBRARIES = ROOT / "resources" / "qt-libraries.txt"


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is run by whatever Python is there
        sys.exit("Dermotrace needs Python 3.11 or later, from https://www.python.org/downloads/")
    testing = arguments[:1] == ["test"]
    if sys.platform == "linux":
        provide_qt_libraries(
            needed=testing or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
        )
    try:
        install("pretrained,test" if testing else "pretrained")
    except subprocess.CalledProcessError:
        sys.exit(
            "The set-up failed, as shown above. It needs the internet, once. Run this again "
            "to go on."
        )
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    command = [str(PYTHON), "-P", "-m", "dermotrace.app.cli", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    return subprocess.call(command)


def install(extras: str) -> None:
    """Do nothing if these extras were installed here from this very pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / "installed.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text().startswith(f"{digest} {extras}"):
        return
    say("Setting Dermotrace up. This takes a few minutes, once.")
    usable = PYTHON.exists() and not run(PYTHON, "-m", "pip", "--version", quiet=True)
    if not usable and run(sys.executable, "-m", "venv", "--clear", VENV):
        as_root(["apt-get", "install", "-y", "python3-venv"])
        subprocess.run([sys.executable, "-m", "venv", "--clear", VENV], check=True)
    if run(PYTHON, "-m", "pip", "show", "torch", quiet=True):
        for source in torch_sources(sys.platform, has_nvidia_card()):
            if not run(PYTHON, "-m", "pip", "install", *source):
                break
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "-q", "-e", f".[{extras}]"],
        cwd=ROOT,
        stdout=sys.stderr,
        check=True,
    )
    stamp.write_text(f"{digest} {extras}")


def torch_sources(platform: str, nvidia: bool) -> list[list[str]]:
    """pip's arguments for the right build of torch, best first. With none, PyPI's default will do.

    That default has CUDA on Linux, where it is several gigabytes, and only there.
    """

    def index(build: str) -> list[str]:
        return ["torch", "--index-url", TORCH_INDEX + build, "--retries", "0", "--timeout", "20"]

    if platform == "win32" and nvidia:
        return [index("cu130"), index("cu126")]
    if platform == "linux" and not nvidia:
        return [index("cpu"), [TESTED_TORCH]]  # a mirror may have that one as a CPU build
    return []


def has_nvidia_card() -> bool:
    return bool(shutil.which("nvidia-smi")) and not run("nvidia-smi", "-L", quiet=True)


def provide_qt_libraries(*, needed: bool) -> None:
    missing = missing_packages()
    if (
        missing
        and (needed or os.geteuid() == 0)
        and not as_root(["apt-get", "install", "-y", *missing])
    ):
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


def as_root(command: list[str]) -> bool:
    """Run apt where that is allowed without asking for a password. Returns whether it worked."""
    if not shutil.which("apt-get") or not (os.geteuid() == 0 or shutil.which("sudo")):
        return False
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    run(*sudo, "apt-get", "update", quiet=True)
    return not run(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command)


def run(*command: str | Path, quiet: bool = False) -> int:
    """Its output goes to stderr, which keeps stdout for the product's results."""
    sink = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.call(command, stdout=sink, stderr=sink)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
