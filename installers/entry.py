"""What the frozen programs run."""

import os
import sys
from pathlib import Path

from dermotrace.app.cli import main

if __name__ == "__main__":
    # A windowed build on Windows has no standard streams.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w"))  # noqa: SIM115
    main()
