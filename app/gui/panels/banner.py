"""Messages above the image, which never block the reader."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QFrame, QWidget

from dermotrace.app.gui.common.widgets import button, column, label, row

LONGEST = 600


class Banner(QFrame):
    def __init__(self, text: str, urgent: bool) -> None:
        super().__init__()
        self.setProperty("urgent", urgent)
        self.words = label(text if len(text) < LONGEST else f"{text[:LONGEST]}…", wrap=True)
        self.line = row(self.words)
        self.line.setStretch(0, 1)
        self.line.setContentsMargins(12, 4, 8, 4)
        self.setLayout(self.line)


class Banners(QWidget):
    """One for each topic, so that a newer message takes the place of an older one."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Banner] = {}
        self._stack = column()
        self._stack.setSpacing(1)
        self.setLayout(self._stack)

    def say(
        self,
        text: str,
        topic: str = "notice",
        choices: Mapping[str, Callable[[], object] | None] | None = None,
        *,
        urgent: bool = False,
    ) -> None:
        """Pressing any of the `choices` also dismisses the message."""
        if topic in self.shown and self.shown[topic].words.text() == text:
            return
        self.dismiss(topic)
        self.shown[topic] = banner = Banner(text, urgent)
        for name, action in (choices or {"Close": None}).items():
            banner.line.addWidget(button(name, partial(self._choose, topic, action)))
        self._stack.addWidget(banner)

    def report(
        self,
        words: str,
        problems: list[str],
        choices: dict[str, Callable[[], object] | None] | None = None,
    ) -> None:
        """Say what a job did, and what it had to leave out."""
        left_out = f" Left out: {len(problems)}. {' '.join(problems)}" if problems else ""
        self.say(words + left_out, "result", choices, urgent=bool(problems))

    def dismiss(self, *topics: str) -> None:
        for topic in topics:
            if banner := self.shown.pop(topic, None):
                banner.hide()
                banner.deleteLater()

    def _choose(self, topic: str, action: Callable[[], object] | None) -> None:
        self.dismiss(topic)
        if action:
            action()
