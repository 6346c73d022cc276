"""The bottom line: what the tool does, long jobs, the model, and whether the work is saved."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from dermotrace.app.gui.common.widgets import button, holder, label, row, small
from dermotrace.app.gui.common.workers import Job
from dermotrace.app.gui.state.window_state import WindowState

DEVICES = {"cpu": "the processor", "cuda": "the graphics card", "mps": "the graphics card"}


class StatusLine(QStatusBar):
    def __init__(self, state: WindowState) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state = state
        self.hint, self.model, self.saved = label(wrap=True), label(kind="quiet"), label()
        self.hint.setWordWrap(False)
        self.saved.setMinimumWidth(self.fontMetrics().horizontalAdvance("Not saved") + 8)
        self.setContentsMargins(8, 0, 4, 0)
        self.setMinimumHeight(self.fontMetrics().height() + 14)
        self.addWidget(self.hint, 1)
        self.addPermanentWidget(self.model)
        self.addPermanentWidget(self.saved)
        state.saver.changed.connect(self._show_saved)
        state.model.changed.connect(self._show_model)
        state.workers.started.connect(self._show_job)

    def _show_saved(self) -> None:
        saver = self._state.saver
        self.saved.setText("Saved" if saver.saved else "Not saved" if saver.failure else "Saving…")

    def _show_model(self) -> None:
        model = self._state.model
        where = f"on {DEVICES[model.segmenter.device]}" if model.segmenter else "is loading"
        self.model.setText("No model   " if model.failure else f"{model.name} {where}   ")

    def _show_job(self, job: Job) -> None:
        bar = QProgressBar(maximum=0, textVisible=False)
        bar.setFixedSize(120, 8)
        stop = small(button("Cancel", job.cancel))
        line = holder(row(label(f"{job.label}…"), bar, stop))
        self.insertPermanentWidget(1, line)

        def advance(done: int, total: int) -> None:
            bar.setMaximum(total)
            bar.setValue(done)

        job.advanced.connect(advance)
        job.ended.connect(line.hide)
        job.ended.connect(line.deleteLater)
