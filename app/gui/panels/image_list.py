"""The list of images, with its search, filter and order."""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSignalBlocker, QTimer
from PySide6.QtWidgets import QBoxLayout, QProgressBar, QWidget

from dermotrace.app.gui.common.widgets import (
    TextField,
    button,
    column,
    holder,
    label,
    narrow_choice,
)
from dermotrace.app.gui.panels.fields import FieldFilter
from dermotrace.app.gui.panels.tiles import Tiles
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.analysis.sort_filter import FILTERS, NAME, ORDERS, STATE, field_orders
from dermotrace.core.storage.records import State
from dermotrace.core.study.final import finals_of
from dermotrace.core.study.reading import ReadingSession

AS_ASSIGNED = "As assigned"
"""What stands for the order by name where a reader has a worklist, which has its own."""
ORDER_WORDS = {NAME: "Sorted by name", STATE: "Sorted by state"}
REVIEW = "Lowest Dice first. What you approve or correct becomes the final outline."


class ImageList(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self.queue = queue = state.queue
        self._following, self._lane = False, state.workers.lane("counting")
        self.search = TextField("Search names and notes")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(lambda text: queue.arrange(search=text))
        self.filter, self.sort = narrow_choice("Show"), narrow_choice("Sort by")
        self.filter.addItems(FILTERS)
        self.filter.currentTextChanged.connect(self._filter)
        self.sort.currentIndexChanged.connect(lambda: queue.arrange(sort=self.sort.currentData()))
        self.by_field = FieldFilter(queue, state.fields)
        for signal in (self.search.left, self.by_field.value.activated):
            signal.connect(self._show_a_match)
        self.tiles = Tiles(state, grid=False)
        self.tiles.setAccessibleName("Images")
        self.tiles.selectionModel().currentChanged.connect(self._chosen)
        self.done = label(wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedHeight(5)
        self._counting = QTimer(self, singleShot=True, interval=30)
        self._counting.timeout.connect(self._count)
        self._choices = column(self.search, self.filter, self.by_field, self.sort)
        self._reviewed = label(kind="heading", wrap=True)
        end = button("End the second reading", partial(queue.review, ""))
        self._review = column(self._reviewed, label(REVIEW, "quiet", wrap=True), end)
        self._heads = holder(self._choices), holder(self._review)
        self._head = holder(column(*self._heads, margin=8))
        self._foot = holder(column(self.done, self._bar, margin=8))
        self._layout = column(self._head, self.tiles, self._foot)
        self._layout.setSpacing(0)
        self.setLayout(self._layout)
        self.setMinimumWidth(190)
        self._list_orders()
        self._heads[1].hide()
        queue.arranged.connect(self._show_arrangement)
        state.fields.changed.connect(self._list_orders)
        queue.document.moved.connect(self._follow)
        queue.arranged.connect(self._follow)
        for signal in (state.saver.changed, queue.arranged):
            signal.connect(self._counting.start)

    def fold_into(self, line: QBoxLayout | None) -> None:
        """Make way for the contact sheet, with the choices and the count in a `line` above it.

        None brings the list back.
        """
        if (line is None) == (self._head.parentWidget() is self):
            return
        if line is None:
            self._layout.insertWidget(0, self._head)
            self._layout.addWidget(self._foot)
            fields = self.by_field.field, self.by_field.value
            stops = self.tiles, self.search, self.filter, *fields, self.sort, self.tiles
            for first, second in pairwise(stops):  # or Tab would come to them last
                self.setTabOrder(first, second)
        else:
            line.addWidget(self._head, stretch=4)
            line.addWidget(self._foot, stretch=1)
        direction = QBoxLayout.Direction
        for layout in (self._choices, self._review):
            layout.setDirection(direction.TopToBottom if line is None else direction.LeftToRight)
            for place in range(layout.count()):
                layout.setStretch(place, int(line is not None))
        self.setVisible(line is None)

    def _filter(self, choice: str) -> None:
        self.queue.arrange(filter=choice)
        self._show_a_match()

    def _show_a_match(self) -> None:
        """An image that is not listed would be taken for the one that is."""
        if self.queue.names and self.queue.row is None:
            self.queue.go_to(self.queue.names[0])

    def _list_orders(self) -> None:
        fields = self.queue.fields.visible
        with QSignalBlocker(self.sort):
            self.sort.clear()
            for order in (*ORDERS, *field_orders(fields)):
                self.sort.addItem(ORDER_WORDS.get(order, order), order)
        self.search.setPlaceholderText(
            "Search names, notes, fields" if fields else "Search names and notes"
        )
        self._show_arrangement()

    def _show_arrangement(self) -> None:
        arrangement = self.queue.arrangement
        with QSignalBlocker(self.search), QSignalBlocker(self.filter), QSignalBlocker(self.sort):
            if self.search.text() != arrangement.search:
                self.search.setText(arrangement.search)
            self.filter.setCurrentText(arrangement.filter)
            session = self.queue.document.session
            by_name = AS_ASSIGNED if session and session.worklist else ORDER_WORDS[NAME]
            self.sort.setItemText(0, by_name)
            self.sort.setCurrentIndex(max(self.sort.findData(arrangement.sort), 0))

    def _chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            self.queue.go_to(self.queue.names[index.row()])

    def _follow(self) -> None:
        colleague = self.queue.document.reviewing
        self._reviewed.setText(f"Second reading of {colleague}")
        self._heads[0].setVisible(not colleague)
        self._heads[1].setVisible(bool(colleague))
        if (row := self.queue.row) is None:
            self.tiles.selectionModel().clear()  # no other image's row may stay marked
        elif row != self.tiles.currentIndex().row():
            self._following = True
            index = self.tiles.model().index(row, 0)
            self.tiles.selectionModel().setCurrentIndex(
                index, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
            self._following = False

    def _count(self) -> None:
        if session := self.queue.document.session:
            count = partial(_progress, session, self.queue.names)
            self._lane.submit(count, self._show_progress, key="count")

    def _show_progress(self, progress: tuple[str, int, int]) -> None:
        words, done, total = progress
        self.done.setText(words)
        self._bar.setRange(0, max(total, 1))
        self._bar.setValue(done)


def _progress(session: ReadingSession, listed: list[str]) -> tuple[str, int, int]:
    """In words, and how many of how many are done. A coordinator's are the final outlines."""
    study, names = session.study, session.names
    final = 0 if session.blind else len(finals_of(study))
    if session.reviewing:
        done, total = sum(not session.is_to_do(name) for name in listed), len(listed)
        return f"{done:,} of {total:,} reviewed, {final:,} final", done, total
    if session.coordinates:
        done, words = final, f"{final:,} of {len(names):,} final"
    else:
        works = map(study.work, names) if session.worklist else list(study.works().values())
        done = sum(work.state in (State.ACCEPTED, State.EXCLUDED) for work in works if work)
        words = f"{done:,} of {len(names):,} done" + f", {final:,} final" * bool(final)
    return words + f", {len(listed):,} listed" * (len(listed) != len(names)), done, len(names)
