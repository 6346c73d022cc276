"""Messages that lie over the view. They never move it, and never block the reader."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QTimer, Signal
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from dermotrace.app.gui.common.widgets import button, column, label, row

LONGEST = 600
"""In characters."""
WIDEST, NARROWEST_TEXT, INSET = 900, 220, 8
RETRY_MS = 100
HINT, OFFERS, NOT_SAVED = "hint", ("suggestion", "table_offer"), "saving"
"""The topics that do not simply take their turn."""
Choices = dict[str, Callable[[], object] | None]
"""A message's buttons: their words, and what each does besides dismissing it."""


class Banner(QFrame):
    def __init__(self, text: str, urgent: bool, show_next: Callable[[], object]) -> None:
        super().__init__()
        self.text, self.urgent = text, urgent
        self.setProperty("urgent", urgent)
        self.words = label(text if len(text) < LONGEST else f"{text[:LONGEST]}…", wrap=True)
        self.more, self.buttons = button("", show_next), row()
        self.buttons.addWidget(self.more)
        self._line = row(self.words, self.buttons)
        self._line.setStretch(0, 1)
        self._line.setContentsMargins(12, 5, 6, 5)
        self.setLayout(self._line)

    def width_on_one_line(self) -> int:
        text = self.words.fontMetrics().horizontalAdvance(self.words.text())
        return text + self.buttons.sizeHint().width() + 48

    def fit(self, width: int) -> None:
        """The buttons go under the words where they would leave them too little room."""
        wanted = min(self.buttons.sizeHint().width() + NARROWEST_TEXT, self.width_on_one_line())
        direction = QBoxLayout.Direction
        self._line.setDirection(direction.TopToBottom if width < wanted else direction.LeftToRight)


class Banners(QWidget):
    """One for each topic, so that a newer message takes the place of an older one.

    Of those in `shown`, the newest is on the screen, with a button that leads to the others.
    `OFFERS`, which nobody asked for, come last, and the `HINT` only when it is alone. A failed
    save, `NOT_SAVED`, is always on the screen as well: it must neither be hidden, nor hide a
    question for as long as it lasts. None appears while `in_gesture` is true.
    """

    covered = Signal(int)
    """How many pixels at the top of the view they now hide."""

    def __init__(self, in_gesture: Callable[[], bool]) -> None:
        super().__init__()
        self.shown: dict[str, Banner] = {}
        self._in_gesture = in_gesture
        self._view: QWidget | None = None
        self._at_top = True
        self._retry = QTimer(self, singleShot=True, interval=RETRY_MS)
        self._retry.timeout.connect(self._arrange)
        self._stack = column()
        self._stack.setSpacing(4)
        self._stack.setSizeConstraint(QBoxLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._stack)

    def lie_over(self, view: QWidget, *, at_top: bool) -> None:
        """They are not the view's children, or it would get the clicks on their words."""
        if self._view:
            self._view.removeEventFilter(self)
        self._view, self._at_top = view, at_top
        view.installEventFilter(self)
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move, QEvent.Type.Show):
            self._place()
        return False

    def say(
        self,
        text: str,
        topic: str = "notice",
        choices: Choices | None = None,
        *,
        urgent: bool = False,
    ) -> None:
        """Pressing any of the `choices` also dismisses the message."""
        if topic in self.shown and self.shown[topic].text == text:
            if topic != NOT_SAVED:
                self.shown[topic] = self.shown.pop(topic)
                self._arrange()
            return
        self.dismiss(topic)
        self.shown[topic] = banner = Banner(text, urgent, self._show_next)
        if topic in OFFERS:
            self.shown = {topic: banner} | self.shown
        for name, action in (choices or {"Close": None}).items():
            banner.buttons.addWidget(button(name, partial(self._choose, topic, action)))
        banner.hide()
        self._stack.insertWidget(0 if topic == NOT_SAVED else -1, banner)
        self._arrange()

    def report(self, words: str, problems: list[str], choices: Choices | None = None) -> None:
        """Say what a job did, and what it had to leave out."""
        left_out = f" Left out: {len(problems)}. {' '.join(problems)}" if problems else ""
        self.say(words + left_out, "result", choices, urgent=bool(problems))

    def dismiss(self, *topics: str) -> None:
        for topic in topics:
            if banner := self.shown.pop(topic, None):
                banner.hide()
                banner.deleteLater()
                self._arrange()

    def _arrange(self) -> None:
        if self._in_gesture():
            self._retry.start()
        else:
            *waiting, newest = self._in_turn() or [HINT if len(self.shown) == 1 else ""]
            has_warning = any(self.shown[topic].urgent for topic in waiting)
            more = f"{len(waiting)} more" + ", with a warning" * has_warning
            for topic, banner in self.shown.items():
                banner.more.setText(more)
                banner.more.setVisible(bool(waiting) and topic == newest)
                banner.setVisible(topic in (newest, NOT_SAVED))
        self._place()

    def _in_turn(self) -> list[str]:
        """The topics that share one place on the screen. The last has it."""
        return [topic for topic in self.shown if topic not in (HINT, NOT_SAVED)]

    def _show_next(self) -> None:
        for topic in self._in_turn()[-1:]:
            self.shown = {topic: self.shown[topic]} | self.shown
        self._arrange()

    def _place(self) -> None:
        view, parent = self._view, self.parentWidget()
        banners = [banner for banner in self.shown.values() if not banner.isHidden()]
        if not (banners and view and parent):
            self.hide()
            self.covered.emit(0)
            return
        self.show()
        wanted = max(banner.width_on_one_line() for banner in banners)
        width = min(wanted, WIDEST, view.width() - 2 * INSET)
        for banner in banners:
            banner.fit(width)
            banner.updateGeometry()
        height = self._stack.totalHeightForWidth(width)
        top = INSET if self._at_top else view.height() - height - INSET
        self.move(view.mapTo(parent, QPoint((view.width() - width) // 2, top)))
        self.resize(width, height)
        self.raise_()
        self.covered.emit(top + height if self._at_top else 0)

    def _choose(self, topic: str, action: Callable[[], object] | None) -> None:
        self.dismiss(topic)
        if action:
            action()
