"""An import before it is taken: a few outlines on their pictures, and what is left out."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPixmap
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLabel, QPlainTextEdit, QWidget

from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.app.gui.common.widgets import (
    LateDialog,
    button,
    column,
    empty,
    holder,
    label,
    literal,
    row,
)
from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.panels.labels import swatch
from dermotrace.core.batch import each
from dermotrace.core.formats.importing.plan import Choice, Plan, Taken
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Pixels
from dermotrace.core.study.labels.catalogue import COLOURS
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.wording import counted

SAMPLES, COLUMNS = 6, 3
TILE = 255, 170
MOST_LABELS = 24


@dataclass(frozen=True)
class Preview:
    choice: Choice
    samples: list[tuple[Taken, Pixels]]

    @classmethod
    def of(
        cls, session: ReadingSession, plan: Plan, lesion: list[str], as_readers: bool
    ) -> "Preview":
        """With samples of the chosen labels, and from all over the import. This reads files."""
        choice = plan.choose(lesion, as_readers=as_readers)
        visible = [taken for taken in choice.taken if not session.hides(taken.name)]
        picked = [taken for taken in visible if set(lesion) & set(taken.lesion)][:COLUMNS]
        others = [taken for taken in visible if taken not in picked]
        spread = [*picked, *others[:: max(len(others) // SAMPLES, 1)]][:SAMPLES]

        def draw(taken: Taken) -> Pixels:
            pixels = read_preview(session.study.folder / taken.name, 2 * TILE[0]).pixels
            lines = [
                *zip(taken.labels().values(), cycle(COLOURS)),
                (taken.outline(), drawing.OUTLINE),
            ]
            return drawing.drawn(pixels, lines, 2 * TILE[0])

        return cls(choice, list(each(spread, draw, [])))


class ImportDialog(LateDialog):
    """`seen` gathers the outlines that it has shown."""

    def __init__(
        self,
        parent: QWidget,
        workers: Workers,
        session: ReadingSession,
        plan: Plan,
        preview: Preview,
        take: Callable[[Choice], object],
    ) -> None:
        super().__init__(parent, "Import outlines")
        self._workers, self._session, self._plan, self._take = workers, session, plan, take
        self.seen: list[Taken] = []
        self.heading = label(kind="lead", wrap=True)
        self.labels = {name: _label_box(name) for name in preview.choice.unclear[:MOST_LABELS]}
        self.as_readers = QCheckBox(literal(f"Import as readers: {_some(plan.annotators)}"))
        self.pictures = QGridLayout()
        self.left_out = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.left_out.setAccessibleName("Left out")
        self._left_out_heading = label(kind="heading")
        self.start = button("Import", self._start, primary=True)
        boxes = QGridLayout()
        for place, box in enumerate(self.labels.values()):
            boxes.addWidget(box, *divmod(place, COLUMNS))
        question = holder(column(label("Which label is the lesion?", "heading"), boxes))
        self.setLayout(
            column(
                self.heading,
                question,
                self.as_readers,
                self.pictures,
                self._left_out_heading,
                self.left_out,
                None,
                row(None, button("Cancel", self.reject), self.start),
                margin=16,
            )
        )
        question.setVisible(bool(self.labels))
        self.as_readers.setVisible(bool(plan.annotators))
        self.left_out.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self.setMinimumWidth(COLUMNS * (TILE[0] + 8) + 32)
        for box in (*self.labels.values(), self.as_readers):
            box.toggled.connect(self._choose_again)
        self._show(preview)

    def _choose_again(self) -> None:
        self.start.setEnabled(False)
        lesion = [name for name, box in self.labels.items() if box.isChecked()]
        request = self._session, self._plan, lesion, self.as_readers.isChecked()
        show = self.awaiting(self._show)
        self._workers.run("Reading the outlines", lambda _: Preview.of(*request), show)

    def _show(self, preview: Preview) -> None:
        self._choice = choice = preview.choice
        outlines = counted(len(choice.taken), "outline")
        if preview.samples:
            self.heading.setText(f"Found {outlines}. Does the line go round the lesion?")
        elif choice.taken:
            self.heading.setText(f"Found {outlines}. They stay hidden, as you are reading blind.")
        elif self.labels or self._plan.annotators:
            self.heading.setText("These files need a choice from you.")
        else:
            self.heading.setText("None of these files can be imported.")
        empty(self.pictures)
        for place, (taken, pixels) in enumerate(preview.samples):
            self.pictures.addWidget(self._tile(taken, pixels), *divmod(place, COLUMNS))
            self.seen.append(taken)
        remarks = [*choice.problems, *choice.notes]
        self._left_out_heading.setText("Left out" if remarks else "")
        self.left_out.setPlainText("\n".join(remarks))
        for widget in (self._left_out_heading, self.left_out):
            widget.setVisible(bool(remarks))
        self.start.setText(f"Import {outlines}" if choice.taken else "Import")
        self.start.setEnabled(bool(choice.taken))

    def _tile(self, taken: Taken, pixels: Pixels) -> QWidget:
        ratio = self.devicePixelRatioF()
        pixmap = QPixmap.fromImage(qimage(pixels)).scaled(
            round(TILE[0] * ratio),
            round(TILE[1] * ratio),
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        pixmap.setDevicePixelRatio(ratio)
        picture = QLabel(pixmap=pixmap, alignment=Qt.AlignmentFlag.AlignCenter)
        picture.setFixedSize(*TILE)
        no_lesion = taken.outline().is_empty and not taken.entry.is_attribute
        labels = counted(len(taken.others), "label") if taken.others else ""
        facts = taken.name, taken.reader, "no lesion" * no_lesion, labels
        words = self.fontMetrics().elidedText(
            ", ".join(filter(None, facts)), Qt.TextElideMode.ElideLeft, TILE[0]
        )
        caption = label(words, "quiet")
        caption.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        return holder(column(picture, caption))

    def _start(self) -> None:
        self._take(self._choice)
        self.accept()


def _label_box(name: str) -> QCheckBox:
    """A label that is only a colour is shown as one."""
    box = QCheckBox(literal(name))
    if name.startswith("#") and QColor.isValidColorName(name):
        box.setIcon(swatch(name))
    return box


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
