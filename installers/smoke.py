"""A short run through every library that Dermotrace uses, for an environment that is in doubt."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
COMMANDS = [
    "--help",
    "export --help",
    "demo --into demo",
    "segment demo/images -o proposed",
    "score proposed demo/masks --csv scores.csv",
    "import demo/images demo/masks",
    "report demo/images -o report.html",
    "doctor",  # writes each format of export
    "train demo -o trained.safetensors --minutes 0.1",
]
# The window from opening to export, the readers of HEIC and DICOM, and transformers' networks.
TEST_FILES = ["app/gui/test_whole_job.py", "core/images/test_images.py", "models/nets"]


def main() -> None:
    runs = {line: ["dermotrace.app.cli", *line.split()] for line in COMMANDS}
    runs |= {name: ["pytest", "-q", "-x", str(TESTS / name)] for name in TEST_FILES}
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"DERMOTRACE_HOME": str(Path(scratch, "home"))}
        for name, arguments in runs.items():
            command = [sys.executable, "-I", "-m", *arguments]
            run = subprocess.run(
                command, cwd=scratch, env=environment, capture_output=True, text=True
            )
            outcome = f"FAILED\n{run.stdout}{run.stderr}" if run.returncode else "ok"
            print(f"{name}: {outcome}", flush=True)
            failed |= bool(run.returncode)
    sys.exit(failed)


if __name__ == "__main__":
    main()
