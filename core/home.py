"""This installation: its version, and where settings, logs and the model library live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The user's own folder, which `DERMOTRACE_HOME` moves. It is created if missing."""
    folder = Path(os.environ.get("DERMOTRACE_HOME") or user_data_path("Dermotrace", False))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def version() -> str:
    from importlib import metadata

    return metadata.version("dermotrace")
