"""The study's labels beside the open image: which one is being drawn, and each one's figures."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from dermotrace.app.gui.common.widgets import column, empty, label, literal, row, small, tooltip
from dermotrace.app.gui.state.label_facts import LabelFacts
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.core.study.labels import colour_of

STYLE = (
    "QToolButton { border: 1px solid transparent; border-radius: 3px; padding: 0 2px; }"
    "QToolButton:hover, QToolButton:focus { border-color: palette(link); }"
    "QToolButton:checked { background: palette(highlight); color: palette(highlighted-text); }"
)
KEYS = "123456789"
"""The keys of the first labels. The lesion's is 0."""


class LabelRow(QWidget):
    def __init__(self, name: str, colour: str, key: str) -> None:
        super().__init__()
        self.button = QToolButton(autoRaise=True)
        self.button.setCheckable(True)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.button.setStyleSheet(STYLE)
        self.button.setIconSize(QSize(12, 12))
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 125)
        self.button.setText(literal(f" {key}  {short}" if key else f" {short}"))
        self.button.setAccessibleName(name)
        self.button.setToolTip(tooltip(f"Draw: {name}" + f" ({key})" * bool(key)))
        self.button.setIcon(swatch(colour))
        self.state = label(kind="quiet")
        self.setLayout(row(self.button, None, self.state))

    def show_facts(self, facts: LabelFacts | None) -> None:
        if not facts:
            words = ""
        elif not facts.area:
            words = "–" if facts.area is None else "absent"
        else:
            words = "marked" if facts.share is None else f"{facts.share:.1%}"
        self.state.setText(words)
        self.state.setToolTip(tooltip("; ".join(_figures(facts))) if facts else "")


class LabelsPanel(QWidget):
    """It shows only if the study has labels.

    `rows` are by key, with the lesion's under "". `figures` are those of the label being drawn.
    """

    def __init__(self, live: LiveScores) -> None:
        super().__init__()
        self.live, self.document = live, live.document
        self.rows: dict[str, LabelRow] = {}
        self._top = row(label("Labels", "heading"), None)
        self.figures = label(wrap=True)
        self._listed: list[tuple[str, str, str]] = []
        self._column = column()
        self._column.setSpacing(0)
        layout = column(self._top, self._column, self.figures)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.hide()
        self.document.changed.connect(self._list)
        live.changed.connect(self._show_facts)

    def add_button(self, button: QWidget) -> None:
        self._top.addWidget(small(button))

    def _list(self) -> None:
        listed = [("", "Lesion", self.document.colour)]
        listed += [(own.key, own.name, colour_of(own)) for own in self.document.labels]
        if listed != self._listed:
            self._listed, self.rows = listed, {}
            empty(self._column)
            for place, (key, name, colour) in enumerate(listed):
                self.rows[key] = line = LabelRow(name, colour, f"0{KEYS}"[place : place + 1])
                line.button.clicked.connect(partial(self._choose, key))
                self._column.addWidget(line)
            self.setVisible(len(listed) > 1)
        for key, line in self.rows.items():
            line.button.setChecked(key == self.document.label)
        self._show_facts()

    def _choose(self, key: str, _checked: bool = False) -> None:
        self.document.activate(key)
        self._list()

    def _show_facts(self) -> None:
        for key, line in self.rows.items():
            line.show_facts(self.live.facts.labels.get(key))
        active = self.live.facts.labels.get(self.document.label)
        self.figures.setText("\n".join(_figures(active)) if active else "")
        self.figures.setVisible(bool(self.document.label))


def _figures(facts: LabelFacts) -> list[str]:
    if facts.area:
        size = f"{facts.area:,.{2 if facts.unit == 'mm' else 0}f} {facts.unit}²"
        lines = [size if facts.share is None else f"{size}, {facts.share:.1%} of lesion"]
    else:
        lines = ["Not looked for" if facts.area is None else "Absent"]
    for reader, dice in facts.dice.items():
        who = reader or "the reference"
        lines.append(f"Absent for {who} too" if dice is None else f"Dice {dice:.2f} with {who}")
    return lines


def swatch(colour: str) -> QIcon:
    patch = QPixmap(12, 12)
    patch.fill(QColor(colour))
    return QIcon(patch)
