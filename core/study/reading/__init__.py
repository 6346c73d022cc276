"""The rules of reading: what one reader may see of a study, and how they change it."""

from dermotrace.core.study.reading.loaded_image import LoadedImage, load_image
from dermotrace.core.study.reading.recorder import Outdated
from dermotrace.core.study.reading.session import ReadingSession
from dermotrace.core.study.reading.steps import Change, Entry, Step

__all__ = ["Change", "Entry", "LoadedImage", "Outdated", "ReadingSession", "Step", "load_image"]
