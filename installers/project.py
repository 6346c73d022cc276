"""What pyproject.toml asks for, read without tomllib, which older Pythons lack."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = (ROOT / "pyproject.toml").read_text("utf-8")
TORCH = re.findall(r'"(torch[<>=][^"]+)"', PYPROJECT)[0]

_first, _beyond = re.findall(r'requires-python = ">=3\.(\d+),<3\.(\d+)"', PYPROJECT)[0]
PYTHONS = [f"3.{minor}" for minor in range(int(_first), int(_beyond))]
