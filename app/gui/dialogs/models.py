"""The library of models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from dermotrace.app.gui.common.widgets import Dialog, ask, button, column, label, row
from dermotrace.app.gui.common.workers import Lane, Workers
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.core.errors import UserError, describe
from dermotrace.models import library
from dermotrace.models.encoders import Encoder, encoder_for

FILES = f"Dermotrace models (*{library.SUFFIX})"


@dataclass(frozen=True)
class Listed:
    """A model of the library. `lacks` is the encoder that it needs, if that is not here yet."""

    entry: library.Entry
    in_use: bool
    cells: tuple[str, ...]
    lacks: Encoder | None


class ModelsDialog(Dialog):
    added = Signal(Path)

    def __init__(
        self, parent: QWidget, workers: Workers, lane: Lane, changed: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Models")
        self._workers, self._lane, self._changed = workers, lane, changed
        self._listed: list[Listed] = []
        self.table, self.message = Table("Models", ("", *library.COLUMNS[:-1])), label(wrap=True)
        self.use = button("Use this model", self._use, primary=True)
        self.save = button("Save as a file…", self._save)
        self.remove = button("Remove", self._remove)
        others = button("Add a colleague's…", self._add), self.save, self.remove
        self.setLayout(
            column(
                self.table,
                self.message,
                row(*others, None, button("Close", self.accept), self.use),
                margin=16,
            )
        )
        self.resize(1160, 300)
        self.table.currentItemChanged.connect(self._update)
        self._do(lambda: "")

    @property
    def _chosen(self) -> Listed:
        return self._listed[self.table.line]

    def _do(self, change: Callable[[], str], then: Callable[[], object] | None = None) -> None:
        """Make a change in the lane, and then show what it said and the library as it now is."""

        def work() -> tuple[str, list[Listed]]:
            try:
                words = change()
            except (UserError, OSError) as error:
                words = describe(error)
            return words, _library()

        def done(result: tuple[str, list[Listed]]) -> None:
            show(result)
            if then:
                then()

        show = self.awaiting(lambda result: self._show(*result))
        for control in (self.table, self.use, self.save, self.remove):
            control.setEnabled(False)
        self._lane.submit(work, done)

    def _show(self, words: str, listed: list[Listed]) -> None:
        self._listed = listed
        self.message.setText(words)
        for control in (self.table, self.save):
            control.setEnabled(True)
        rows = (("In use" * model.in_use, *model.cells) for model in listed)
        self.table.fill(rows, [model.in_use for model in listed].index(True))
        self.table.setFocus()

    def _update(self) -> None:
        self.use.setEnabled(not self._chosen.in_use)
        self.remove.setEnabled(self._chosen.entry.kind != library.BUNDLED)

    def _use(self) -> None:
        name, encoder, changed = self._chosen.entry.name, self._chosen.lacks, self._changed
        if not encoder:
            self._do(lambda: f"{library.use(name).name} is now in use.", changed)
            return
        words = (
            f"{name} needs {encoder.megabytes} MB from huggingface.co, once. No images or "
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
                library.use(name)

            self._workers.run(f"Getting {name}", get, lambda _: changed())
            self.accept()

    def _remove(self) -> None:
        name = self._chosen.entry.name
        if ask(self, "Models", f"Delete {name} from this computer?", ["Delete"]):
            self._do(partial(_delete, name))

    def _save(self) -> None:
        entry, remark = self._chosen.entry, "It holds no images, names or patient data."
        if target := QFileDialog.getSaveFileName(self, "Save the model", entry.path.name, FILES)[0]:
            self._do(lambda: f"Saved {library.save(entry.name, Path(target))}. {remark}")

    def _add(self) -> None:
        if source := QFileDialog.getOpenFileName(self, "Add a model", "", FILES)[0]:
            self.added.emit(Path(source))
            self.accept()


def _library() -> list[Listed]:
    in_use = library.in_use()
    return [
        Listed(entry, entry == in_use, entry.facts()[:-1], _lacking(entry))
        for entry in library.entries()
    ]


def _lacking(entry: library.Entry) -> Encoder | None:
    try:
        return encoder_for(entry.card.arch) if entry.needs_download else None
    except UserError:  # it is listed as damaged
        return None


def _delete(name: str) -> str:
    library.remove(name)
    return f"Deleted {name}."
