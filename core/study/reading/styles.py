"""A reader's styles, one for each model. They are kept with the user's settings, not in a study."""

import json
import threading
from contextlib import suppress
from pathlib import Path

from dermotrace.core.atomic import replacing
from dermotrace.core.editing.style import Style
from dermotrace.core.home import home
from dermotrace.core.storage.naming import reader_tag

MOST_MODELS = 6


class ReaderStyles:
    """Changes are in memory until `save`. With no `path` they are never written.

    `enabled` is whether the reader wants proposals to follow their corrections.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.enabled = True
        self._path = path
        self._styles: dict[str, Style] = {}
        self._saved = self._state()
        self._saving = threading.Lock()

    @classmethod
    def load(cls, reader: str) -> "ReaderStyles":
        """A missing or damaged file gives new styles, which a few corrections teach again."""
        path = home() / "styles" / f"{reader_tag(reader)}.json"
        styles = cls(path)
        with suppress(OSError, ValueError, TypeError, KeyError):
            saved = json.loads(path.read_bytes())
            styles.enabled = bool(saved["enabled"])
            styles._styles = {s.model: s for s in map(Style.from_json, saved["styles"])}
        styles._saved = styles._state()
        return styles

    def of(self, model: str) -> Style:
        """The style that was learnt with the model of that hash."""
        return self._styles.get(model) or Style(model=model)

    def put(self, style: Style) -> None:
        """Replace the style of its model. Those of models that were last used long ago go."""
        others = [other for other in self._styles.values() if other.model != style.model]
        self._styles = {kept.model: kept for kept in [*others, style][-MOST_MODELS:]}

    def save(self) -> None:
        """If this fails, the next call tries again. It is no reason to call work unsaved."""
        with self._saving, suppress(OSError):
            if self._path and (state := self._state()) != self._saved:
                enabled, styles = state
                text = json.dumps({"enabled": enabled, "styles": [s.to_json() for s in styles]})
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(self._path) as partial:
                    partial.write_text(text, "ascii")
                self._saved = state

    def _state(self) -> tuple[bool, tuple[Style, ...]]:
        return self.enabled, tuple(self._styles.values())
