"""A plain table of text, for dialogs."""

from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem


class Table(QTreeWidget):
    def __init__(self, name: str, columns: Sequence[str]) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setAlternatingRowColors(True)
        self.setAccessibleName(name)
        self.setHeaderLabels(list(columns))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.setStyleSheet("QTreeView::item { padding: 3px 8px 3px 2px; }")

    @property
    def line(self) -> int:
        return self.currentIndex().row()

    def fill(self, rows: Iterable[Sequence[str]], current: int | None = 0) -> None:
        self.clear()
        self.addTopLevelItems([QTreeWidgetItem(list(cells)) for cells in rows])
        if current is not None:
            self.setCurrentIndex(self.model().index(current, 0))
