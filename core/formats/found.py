"""An outline in somebody's file, waiting to be matched with its image."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dermotrace.core.geometry.outline import Outline


@dataclass(frozen=True)
class Found:
    path: Path
    load: Callable[[], Outline]
