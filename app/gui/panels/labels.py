"""The study's labels beside the open image: which one is being drawn, and each one's figures."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from dermotrace.app.gui.common.widgets import column, empty, label, literal, row, tooltip
from dermotrace.app.gui.state.label_facts import LabelFacts
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.core.study.labels import colour_of

ACTIVE = (
    "QToolButton:checked { background: palette(highlight); color: palette(highlighted-text); "
    "border-radius: 3px; }"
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
        self.button.setStyleSheet(ACTIVE)
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 125)
        self.button.setText(literal(f" {key}  {short}" if key else f" {short}"))
        self.button.setAccessibleName(name)
        self.button.setToolTip(tooltip(f"Draw: {name}" + f" ({key})" * bool(key)))
        self.button.setIcon(swatch(colour))
        self.state, self.figures = label(kind="quiet"), label(kind="quiet", wrap=True)
        self.figures.setIndent(18)
        self.figures.hide()
        layout = column(row(self.button, None, self.state), self.figures)
        layout.setSpacing(0)
        self.setLayout(layout)

    def show_facts(self, facts: LabelFacts | None) -> None:
        looked, lines = facts and facts.area is not None, []
        self.state.setText("" if not facts or facts.area else "absent" if looked else "–")
        self.state.setToolTip("" if looked else "Not looked for")
        if facts and facts.area:
            area = f"{facts.area:,.{2 if facts.unit == 'mm' else 0}f} {facts.unit}²"
            lines.append(area if facts.share is None else f"{area}, {facts.share:.1%} of lesion")
        for reader, dice in facts.dice.items() if facts else ():
            who = reader or "the reference"
            lines.append(f"Absent for {who} too" if dice is None else f"Dice {dice:.2f} with {who}")
        self.figures.setText("\n".join(lines))
        self.figures.setVisible(bool(lines))


class LabelsPanel(QWidget):
    """It shows only if the study has labels. `rows` are by key, with the lesion's under ""."""

    def __init__(self, live: LiveScores) -> None:
        super().__init__()
        self.live, self.document = live, live.document
        self.rows: dict[str, LabelRow] = {}
        self.buttons = row()
        self._listed: list[tuple[str, str, str]] = []
        self._column = column()
        self._column.setSpacing(0)
        layout = column(label("Labels", "heading"), self._column, self.buttons)
        layout.addSpacing(8)
        self.setLayout(layout)
        self.hide()
        self.document.changed.connect(self._list)
        live.changed.connect(self._show_facts)

    def add_button(self, button: QWidget) -> None:
        self.buttons.addWidget(button)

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
            self._show_facts()
        for key, line in self.rows.items():
            line.button.setChecked(key == self.document.label)

    def _choose(self, key: str, _checked: bool = False) -> None:
        self.document.activate(key)
        self._list()

    def _show_facts(self) -> None:
        for key, line in self.rows.items():
            line.show_facts(self.live.facts.labels.get(key))


def swatch(colour: str) -> QIcon:
    patch = QPixmap(12, 12)
    patch.fill(QColor(colour))
    return QIcon(patch)
