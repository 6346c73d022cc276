"""The library of models."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from dermotrace.app.gui.common.widgets import Dialog, ask, button, column, label, row
from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.core.errors import UserError, describe
from dermotrace.models import library
from dermotrace.models.encoders import encoder_for

FILES = f"Dermotrace models (*{library.SUFFIX})"


class ModelsDialog(Dialog):
    added = Signal(Path)

    def __init__(self, parent: QWidget, workers: Workers, changed: Callable[[], object]) -> None:
        super().__init__(parent, "Models")
        self._workers, self._changed = workers, changed
        self.table, self.message = Table("Models", ("", *library.COLUMNS[:-1])), label(wrap=True)
        self.use = button("Use this model", lambda: self._try(self._use), primary=True)
        self.remove = button("Remove", lambda: self._try(self._remove))
        others = (
            button("Add a colleague's…", self._add),
            button("Save as a file…", lambda: self._try(self._save)),
            self.remove,
        )
        self.setLayout(
            column(
                self.table,
                self.message,
                row(*others, None, button("Close", self.accept), self.use),
                margin=16,
            )
        )
        self.resize(1160, 360)
        self.table.currentItemChanged.connect(self._update)
        self._list()

    def _list(self) -> None:
        self._entries, in_use = library.entries(), library.in_use()
        rows = [
            ("In use" if entry == in_use else "", *entry.facts()[:-1]) for entry in self._entries
        ]
        self.table.fill(rows, self._entries.index(in_use))

    def _update(self) -> None:
        entry = self._entries[self.table.line]
        self.use.setEnabled(entry != library.in_use())
        self.remove.setEnabled(entry.kind != library.BUNDLED)

    def _try(self, action: Callable[[library.Entry], object]) -> None:
        self.message.clear()
        try:
            action(self._entries[self.table.line])
        except (UserError, OSError) as error:
            self.message.setText(describe(error))

    def _use(self, entry: library.Entry) -> None:
        if not entry.needs_download:
            library.use(entry.name)
            self._changed()
            self._list()
            return
        encoder, changed = encoder_for(entry.card.arch), self._changed
        words = (
            f"{entry.name} needs {encoder.megabytes} MB from huggingface.co, once. No images or "
            "outlines are sent."
        )
        choice = ask(self, "Models", words, ["Download", "Take it from a folder…"])
        source = (
            QFileDialog.getExistingDirectory(self, encoder.repository)
            if choice.startswith("Take")
            else ""
        )
        if choice == "Download" or source:

            def get(_: object) -> None:
                encoder.get(Path(source) if source else None)
                library.use(entry.name)

            self._workers.run(f"Getting {entry.name}", get, lambda _: changed())
            self.accept()

    def _remove(self, entry: library.Entry) -> None:
        if ask(self, "Models", f"Delete {entry.name} from this computer?", ["Delete"]):
            library.remove(entry.name)
            self._list()

    def _save(self, entry: library.Entry) -> None:
        if target := QFileDialog.getSaveFileName(self, "Save the model", entry.path.name, FILES)[0]:
            self.message.setText(
                f"Saved {library.save(entry.name, Path(target))}. It holds no images, names or "
                "patient data."
            )

    def _add(self) -> None:
        if source := QFileDialog.getOpenFileName(self, "Add a model", "", FILES)[0]:
            self.added.emit(Path(source))
            self.accept()
