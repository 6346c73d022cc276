"""The open image's scores and size."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from dermotrace.app.gui.common.widgets import button, column, empty, holder, label
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.core.geometry.lesions import Lesion
from dermotrace.core.geometry.measurements import Measurements
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.study.scales import scale_words

METRICS = {
    "dice": ("Dice", "Overlap, from 0 to 1. Higher is better."),
    "assd": ("ASSD", "The mean distance between the two borders. Lower is better."),
    "jaccard": ("IoU", "The shared area over the joint area."),
    "precision": ("Precision", "The share of the outline that is inside the reference."),
    "recall": ("Recall", "The share of the reference that is inside the outline."),
    "hd95": ("HD95", "The distance within which 95% of the two borders lie."),
}
LEADING = "dice", "assd"
SIZES = {
    "area": "Area",
    "perimeter": "Perimeter",
    "longest": "Longest diameter",
    "across": "Across it",
}
MOST_LESIONS = 8
"""The panel has room for so many. The tables have them all."""
RIGHT = Qt.AlignmentFlag.AlignRight


class ScoreTable(QWidget):
    """With no reference there are no scores, only a sentence on how much was corrected.

    All but the `LEADING` scores can be folded away.
    """

    def __init__(self, live: LiveScores) -> None:
        super().__init__()
        self.live = live
        self.names = {key: label(name) for key, (name, _) in METRICS.items()}
        self.heads = label(kind="quiet"), label(kind="quiet")
        self.cells: dict[str, tuple[QLabel, QLabel]] = {
            key: (label(), label(kind="heading" if key in LEADING else "")) for key in METRICS
        }
        self.remark = label(kind="quiet", wrap=True)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.remark.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        grid = _grid()
        for line, cells in enumerate((self.heads, *self.cells.values())):
            for place, cell in enumerate(cells, 1):
                grid.addWidget(cell, line, place, RIGHT)
                grid.setColumnMinimumWidth(place, 52)
        for line, (key, name) in enumerate(self.names.items(), 1):
            name.setToolTip(METRICS[key][1])
            grid.addWidget(name, line, 0)
        self.more = button("", self._toggle)
        self.more.setFlat(True)
        self.more.setCursor(Qt.CursorShape.PointingHandCursor)
        self.more.setStyleSheet("text-align: left; padding: 0; color: palette(link)")
        grid.addWidget(self.more, 0, 0)
        self._folded = self._was_chosen = False
        self.more.hide()
        self._table = holder(grid)
        self.setLayout(column(self._table, self.remark))
        self._label = ""
        live.changed.connect(self._show)
        live.document.changed.connect(self._follow_label)

    def make_room(self, needed: bool) -> None:
        """Fold or unfold, unless the reader has chosen."""
        if not self._was_chosen:
            self._fold(needed)

    def _follow_label(self) -> None:
        if self.live.document.label != self._label:
            self._show()

    def _toggle(self) -> None:
        self._was_chosen = True
        self._fold(not self._folded)

    def _fold(self, folded: bool) -> None:
        self._folded = folded
        self.more.setText("Show all" if folded else "Show less")
        self.more.setVisible(folded or self._was_chosen)
        for key in METRICS.keys() - LEADING:
            for cell in (self.names[key], *self.cells[key]):
                cell.setVisible(not folded)

    def _show(self) -> None:
        facts, document = self.live.facts, self.live.document
        hidden, self._label = document.hides(document.name), document.label
        columns = facts.model, facts.reader
        unit = next((scores.unit for scores in columns if scores), "")
        self.heads[0].setText("Proposal")
        self.heads[1].setText("Theirs" if document.judging else "You")
        for key, cells in self.cells.items():
            self.names[key].setText(
                METRICS[key][0] + (f", {unit}" if unit and key in ("assd", "hd95") else "")
            )
            for cell, scores in zip(cells, columns, strict=True):
                cell.setText(_figure(scores, key))
        remark = facts.remark
        if hidden:
            lasts = document.study and document.study.rules.until_closed
            remark = "Blind reading: the reference, other readers and all scores are hidden until "
            remark += "the study is closed." if lasts else "you accept."
        elif facts.correction and not (remark or document.label):
            remark = "This image has no reference. " * bool(document.reference)
            remark += correction_words(facts.correction)
        # The lesion's scores would be taken for those of the label that is being drawn.
        self._table.setVisible(bool(document.reference) and not (hidden or document.label))
        self.remark.setText(remark)
        # Its room is kept while the figures are worked out, or the note would jump.
        self.remark.setVisible(bool(remark) or not (document.reference or document.label))


class SizeTable(QWidget):
    def __init__(self, live: LiveScores) -> None:
        super().__init__()
        self.live = live
        self.cells = {key: label() for key in SIZES}
        self.others = _grid()
        self.first, self.remark = label("Lesion A", "quiet"), label(kind="quiet", wrap=True)
        self.source = label(kind="quiet", wrap=True)
        grid = _grid()  # a name and its value share a cell, so a long value widens no other row
        for line, (key, name) in enumerate(SIZES.items()):
            grid.addWidget(label(name), line, 0)
            grid.addWidget(self.cells[key], line, 0, RIGHT)
        self.setLayout(column(self.first, grid, self.others, self.remark, self.source))
        live.changed.connect(self._show)

    def _show(self) -> None:
        facts, document = self.live.facts, self.live.document
        lesions, several = facts.lesions, len(facts.lesions) > 1
        size = lesions[0].size if several else facts.size
        cut = [lesion.letter for lesion in lesions if lesion.outline.runs_off]
        for key, cell in self.cells.items():
            cell.setText(size_text(size, key, at_least="A" in cut))
        self.first.setVisible(several)
        empty(self.others)
        lines = [line for lesion in lesions[1:MOST_LESIONS] for line in _lines(lesion)]
        if several:
            total = size_text(facts.size, "area", at_least=bool(cut))
            lines.append((label("Total area"), label(total)))
        for number, (name, value) in enumerate(lines):
            self.others.addWidget(name, number, 0)
            self.others.addWidget(value, number, 0, RIGHT)
        who = f"Part of {' and '.join(cut)}" if several else "Part of the lesion"
        self.remark.setText(
            f"{who} is beyond the picture's edge, so it is at least this large." if cut else ""
        )
        self.remark.setVisible(bool(cut))
        study, image = document.study, document.image
        if study and image and image.picture:
            self.source.setText(scale_words(study, image.name, image.picture.header))
        else:
            self.source.clear()


def correction_words(correction: Scores) -> str:
    """`correction` scores the proposal against the outline."""
    if correction.dice == 1:
        return "The proposal is unchanged."
    if not (correction.precision and correction.recall):
        return "The proposal was replaced."
    distance = f"{_figure(correction, 'assd')}\N{NO-BREAK SPACE}{correction.unit}"
    growth = correction.precision / correction.recall - 1
    return f"Corrected: the border by {distance} on average, and the area by {growth:+.1%}."


def size_text(size: Measurements | None, key: str, *, at_least: bool = False) -> str:
    """One of the `SIZES` with its unit."""
    if not (size and size.area):
        return "–"
    number = f"{getattr(size, key):,.{2 if size.unit == 'mm' else 0}f}"
    return f"{'≥ ' * at_least}{number} {size.unit}{'²' * (key == 'area')}"


def _lines(lesion: Lesion) -> list[tuple[QLabel, QLabel]]:
    title = label(f"Lesion {lesion.letter}", "quiet")
    title.setContentsMargins(0, 0, 0, 4)
    texts = {
        n: size_text(lesion.size, k, at_least=lesion.outline.runs_off) for k, n in SIZES.items()
    }
    return [(title, label()), *((label(name), label(text)) for name, text in texts.items())]


def _grid() -> QGridLayout:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(3)
    grid.setColumnStretch(0, 1)
    return grid


def _figure(scores: Scores | None, key: str) -> str:
    if not scores or (value := getattr(scores, key)) is None:
        return "–"
    return f"{value:.{3 if key not in ('assd', 'hd95') else 2 if scores.unit == 'mm' else 1}f}"
