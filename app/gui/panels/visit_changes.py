"""The change between two visits, with its noise, and the lesion's size over time."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import column, empty, holder, label, row
from dermotrace.app.gui.panels.chart_view import ChartView
from dermotrace.core.analysis.changes import (
    NOISE_BY_HAND,
    QUANTITIES,
    Visit,
    changes,
    chart_over_time,
    percent,
)

CHART_SCALE = 0.68


class VisitChanges(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lines, self.charts = column(), row()
        self.lines.setSpacing(2)
        self._over_time = holder(self.charts)
        layout = row(holder(column(self.lines, None)), self._over_time)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def show_charts(self, visits: Sequence[Visit]) -> None:
        empty(self.charts)
        for chart in filter(None, (chart_over_time(visits, name) for name in QUANTITIES)):
            self.charts.addWidget(ChartView(chart, CHART_SCALE))

    def show_conflict(self, reason: str) -> None:
        """The charts go for good, since they have the wrong scale in them too."""
        self._over_time.hide()
        self._refuse(reason)

    def show_change(self, earlier: Visit, later: Visit) -> None:
        if not (found := changes(earlier, later)):
            self._refuse(f"{earlier.obstacle} {later.obstacle}".strip())
            return
        empty(self.lines)
        if not earlier.precedes(later):
            self._add(f"The dates do not say which came first. From {earlier} to {later}:")
        for change in found:
            name, unit = QUANTITIES[change.quantity]
            sizes = f"{change.before:.1f} to {change.after:.1f} {unit}"
            self._add(f"{name} {percent(change.share)}, from {sizes}", "heading")
            side = "Within" if change.within_noise else "Beyond"
            self._add(f"{side} the noise of {change.noise}.")
        for visit in (earlier, later):
            if visit.carried:
                self._add(f"{visit} has an earlier outline, carried over and not corrected.")
        self._add(
            "Noise is how much the model's outlines of one lesion differ between two photographs, "
            f"in 95% of pairs. A dermatologist's differ in area by {NOISE_BY_HAND['area']}. "
            "A change within it may still be real."
            + " The charts show it about the first visit."
            * bool(self.charts.count()),
            "quiet",
        )

    def _refuse(self, reason: str) -> None:
        empty(self.lines)
        self._add("No change in size can be given", "heading")
        self._add(reason)

    def _add(self, text: str, kind: str = "") -> None:
        self.lines.addWidget(label(text, kind, wrap=True))
