"""The sheet of images with one kind of ruler, to check before they get their scales."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QWidget

from dermotrace.app.gui.common.widgets import LateDialog, button, column, label, row, tooltip
from dermotrace.core.analysis.ruler_sheet import HEIGHT, STRIP, WIDTH, Offer, RulerSheet
from dermotrace.core.wording import counted

TILE = QSize(WIDTH, HEIGHT + STRIP) * 0.55
LOADED_AHEAD = 30


class RulerSheetDialog(LateDialog):
    def __init__(
        self,
        parent: QWidget,
        sheet: RulerSheet,
        title: Callable[[str], str],
        take: Callable[[list[Offer]], None],
    ) -> None:
        super().__init__(parent, "Images with this ruler")
        self._offers, self._take = sheet.offers, take
        self.tiles = QListWidget()
        self.tiles.setViewMode(QListWidget.ViewMode.IconMode)
        self.tiles.setIconSize(TILE)
        self.tiles.setAccessibleName("Images with this ruler")
        self.tiles.setMovement(QListWidget.Movement.Static)
        self.tiles.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.tiles.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tiles.setSpacing(6)
        for offer in sheet.offers:
            name, width = title(offer.identity.name), f"picture {offer.width:.1f} mm wide"
            if offer.replaces:
                width += f", was {offer.width * offer.replaces.tick / sheet.tick:.1f}"
            item = QListWidgetItem(f"{name}\n{width}", self.tiles)
            item.setToolTip(tooltip(name))
            item.setSizeHint(TILE + QSize(34, 3 * self.fontMetrics().height()))
            item.setCheckState(_state(not offer.replaces))
        words = (
            f"Each is measured from its own ticks, taken as {sheet.tick:g} mm apart. Under each "
            "picture, the green marks should point at the ticks, and the green bar should be 1 mm. "
            "Untick any that is wrong."
        )
        self.confirm = button("", self._confirm, primary=True)
        buttons = row(
            label(left_out(sheet), "quiet", wrap=True), button("Cancel", self.reject), self.confirm
        )
        buttons.setStretch(0, 1)
        answered = sum(offer.replaces is not None for offer in sheet.offers)
        self.replace = QCheckBox(
            f"Also correct {counted(answered, 'image')} whose ticks were given another distance"
        )
        self.replace.toggled.connect(self._tick_answered)
        self.setLayout(
            column(label(words, wrap=True), self.tiles, self.replace, buttons, margin=16)
        )
        self.replace.setVisible(answered > 0)
        self.resize(parent.size() * 0.9)
        self.tiles.itemChanged.connect(self._count)
        self.tiles.verticalScrollBar().valueChanged.connect(self._load_tiles)
        self._load_tiles()
        self._count()

    def _ticked(self) -> list[Offer]:
        states = (self.tiles.item(n).checkState() for n in range(self.tiles.count()))
        pairs = zip(self._offers, states, strict=True)
        return [offer for offer, state in pairs if state == Qt.CheckState.Checked]

    def _tick_answered(self, ticked: bool) -> None:
        with QSignalBlocker(self.tiles):
            for number, offer in enumerate(self._offers):
                if offer.replaces:
                    self.tiles.item(number).setCheckState(_state(ticked))
        self._count()

    def _count(self) -> None:
        ticked = len(self._ticked())
        self.confirm.setText(f"Set the scale of {counted(ticked, 'image')}")
        self.confirm.setEnabled(ticked > 0)

    def _load_tiles(self) -> None:
        """Only those near the view, so that thousands cost no more memory than their JPEGs."""
        bar, count = self.tiles.verticalScrollBar(), self.tiles.count()
        near = count * bar.value() / max(bar.maximum(), 1)
        self.tiles.blockSignals(True)
        for number, offer in enumerate(self._offers):
            item, wanted = self.tiles.item(number), abs(number - near) < 2 * LOADED_AHEAD
            if wanted == item.icon().isNull():
                picture = QPixmap()
                if wanted:
                    picture.loadFromData(offer.tile)
                item.setIcon(QIcon(picture))
        self.tiles.blockSignals(False)

    def _confirm(self) -> None:
        self._take(self._ticked())
        self.accept()


def _state(ticked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked


def left_out(sheet: RulerSheet) -> str:
    """The images that still have no measured scale, and why."""
    reasons = (
        (sheet.other_kind, "with another kind of ruler"),
        (sheet.no_ruler, "with no ruler found"),
        (len(sheet.problems), "that cannot be read"),
    )
    parts = [f"{counted(count, 'image')} {reason}" for count, reason in reasons if count]
    return f"Left out: {', '.join(parts)}." if parts else ""
