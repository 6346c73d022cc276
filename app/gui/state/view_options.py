"""How the image and outlines are shown. Nothing here ever changes the data."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.state.preferences import Preferences

REMEMBERED = ("zoom_to_lesion", "reference", "proposal", "readers", "diameters")


@dataclass(frozen=True)
class Look:
    """Brightness and contrast run from -100 to 100, and `fill` from 0 to 100. `margin` is in mm."""

    hidden: bool = False
    zoom_to_lesion: bool = False
    reference: bool = True
    proposal: bool = False
    readers: bool = True
    unsure: bool = False
    disagreement: bool = False
    diameters: bool = False
    brightness: int = 0
    contrast: int = 0
    fill: int = 0
    margin: float = 0.0

    @property
    def tone(self) -> np.ndarray | None:
        """A look-up table for the pixels, or None to show them as they are."""
        if not (self.brightness or self.contrast):
            return None
        levels = np.linspace(0, 1, 256) ** 2 ** (-self.brightness / 80)
        return np.clip(255 * (0.55 + (levels - 0.55) * 2 ** (self.contrast / 60)), 0, 255).astype(
            np.uint8
        )


class ViewOptions(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, preferences: Preferences) -> None:
        super().__init__(parent)
        self._preferences, saved = preferences, preferences.now.look
        self.look = Look(**{name: saved[name] for name in REMEMBERED if name in saved})

    def set(self, name: str, value: object) -> None:
        if getattr(self.look, name) != value:
            self.look = replace(self.look, **{name: value})  # type: ignore[arg-type]
            self.changed.emit()
            if name in REMEMBERED:
                kept = {name: getattr(self.look, name) for name in REMEMBERED}
                self._preferences.remember(look=kept)
