"""Check what pyproject.toml promises. It needs the internet, and uv (`pip install uv`).

python installers/check_dependencies.py wheels
    Every dependency has a wheel, on each supported system and each allowed Python.
python installers/check_dependencies.py lowest [ENVIRONMENT]
    The program works with the lowest version of each dependency. A folder for the
    environment, if given, is kept for the next run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # Python leaves it out under PYTHONSAFEPATH

from project import PYTHONS, ROOT
from pythons import python_in

UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
SYSTEMS = {
    "Windows, x86-64": "x86_64-pc-windows-msvc",
    "macOS 14, Apple silicon": "aarch64-apple-darwin",
    "Linux, x86-64, glibc 2.28": "x86_64-manylinux_2_28",
    "Linux, Arm, glibc 2.39": "aarch64-manylinux_2_39",
}


def resolve(*options: str) -> subprocess.CompletedProcess[str]:
    command = [*UV, "pip", "compile", "pyproject.toml", "--only-binary", ":all:", *options]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def check_wheels() -> bool:
    passed = True
    for name, system in SYSTEMS.items():
        for python in PYTHONS:
            result = resolve(
                "--all-extras", "--python-platform", system, "--python-version", python
            )
            outcome = f"FAILED\n{result.stderr}" if result.returncode else "all wheels"
            print(f"{name}, Python {python}: {outcome}", flush=True)
            passed &= not result.returncode
    return passed


def check_lowest(environment: Path) -> bool:
    python = python_in(environment)
    subprocess.run([*UV, "venv", "--clear", "--python", PYTHONS[0], environment], check=True)
    lowest = ["--resolution", "lowest-direct", "--only-binary", ":all:"]
    extras = ["--extra", "pretrained", "--extra", "test", "--extra", "installers"]
    install = [*UV, "pip", "install", "--python", str(python)]
    subprocess.run([*install, *lowest, *extras, "-r", "pyproject.toml"], cwd=ROOT, check=True)
    subprocess.run([*install, "--no-deps", "-e", ROOT], check=True)
    subprocess.run([*UV[:3], "pip", "list", "--python", python], check=True)
    return not subprocess.call([python, "-I", ROOT / "installers" / "smoke.py"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("check", choices=["wheels", "lowest"])
    parser.add_argument("environment", nargs="?", type=Path)
    arguments = parser.parse_args()
    if arguments.check == "wheels":
        sys.exit(not check_wheels())
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not check_lowest((arguments.environment or Path(scratch)).absolute()))


if __name__ == "__main__":
    main()
