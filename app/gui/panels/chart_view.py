"""A chart in the window."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QByteArray, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QToolButton, QWidget

from dermotrace.app.gui.common.widgets import tooltip
from dermotrace.core.analysis.charts import HEIGHT, WIDTH, Figure

NEAR = 8


class ChartView(QWidget):
    """Pointing at a point names its image, and a click chooses it."""

    chosen = Signal(str)

    def __init__(self, chart: Figure, scale: float = 1.0) -> None:
        super().__init__()
        self._scale = scale
        self._renderer = QSvgRenderer(self)
        self.setFixedSize(round(WIDTH * scale), round(HEIGHT * scale))
        self.setMouseTracking(True)
        self.show_chart(chart)

    def show_chart(self, chart: Figure) -> None:
        self.chart, self.spots = chart, chart.spots * self._scale
        self._renderer.load(QByteArray(chart.svg(self.palette().text().color().name()).encode()))
        self.setAccessibleName(chart.title)
        self.update()

    def offer_saving(self, save: Callable[[], object]) -> None:
        """With a small button in its corner."""
        corner = QToolButton(self, autoRaise=True)
        corner.setText("SVG…")
        corner.setToolTip("Save this chart as SVG")
        corner.setAccessibleName(f"Save as SVG: {self.chart.title}")
        corner.clicked.connect(lambda: save())
        corner.move(self.width() - corner.sizeHint().width(), 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._renderer.render(painter, QRectF(self.rect()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        name = self._name_at(event)
        self.setToolTip(tooltip(name) if name else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if name else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if name := self._name_at(event):
            self.chosen.emit(name)

    def _name_at(self, event: QMouseEvent) -> str:
        if not self.chart.names:
            return ""
        distances = np.linalg.norm(
            self.spots - (event.position().x(), event.position().y()), axis=1
        )
        return self.chart.names[distances.argmin()] if distances.min() <= NEAR else ""
