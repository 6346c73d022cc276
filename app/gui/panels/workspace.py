"""The window's panels, laid out. The controllers act on this."""

from functools import partial

from PySide6.QtCore import QByteArray, QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from dermotrace.app.gui.canvas.canvas import Canvas
from dermotrace.app.gui.canvas.tools.border import Border
from dermotrace.app.gui.canvas.tools.tool import Tool
from dermotrace.app.gui.common.widgets import column, holder, row
from dermotrace.app.gui.panels.action_bar import ActionBar
from dermotrace.app.gui.panels.banner import Banners
from dermotrace.app.gui.panels.contact_sheet import ContactSheet
from dermotrace.app.gui.panels.image_list import ImageList
from dermotrace.app.gui.panels.side import SidePanel
from dermotrace.app.gui.panels.status import StatusLine
from dermotrace.app.gui.panels.study_view import StudyView
from dermotrace.app.gui.panels.welcome import Welcome
from dermotrace.app.gui.state.assistant import Assistant
from dermotrace.app.gui.state.window_state import WindowState


class Workspace(QMainWindow):
    """`view` is "image_view", "contact_sheet" or "study_view". `commands` are the actions."""

    changed = Signal()
    """Anything that an action's state may depend on."""
    restyled = Signal()
    """Other colours, so icons need drawing again."""

    def __init__(self) -> None:
        super().__init__()
        self.state = state = WindowState(self)
        self.document, self.queue, self.workers = state.document, state.queue, state.workers
        self.commands: dict[str, QAction] = {}
        self.view = "image_view"
        self.assistant = Assistant(state.document, state.workers, state.model)
        self.default_tool = Border(self.assistant)
        self.banners = Banners(self._in_gesture)
        self.status, self.welcome = StatusLine(state), Welcome()
        self.images = ImageList(state)
        self.canvas = Canvas(state, self.default_tool)
        self.bar, self.side = (
            ActionBar(self.canvas),
            SidePanel(state.scores, state.fields, state.options),
        )
        self.contact_sheet, self.study_view = ContactSheet(state), StudyView(state)
        self._lay_out()
        self.document.changed.connect(self.changed)
        state.options.changed.connect(self.changed)
        self.document.opened.connect(partial(self.show_view, "image_view"))
        self.document.wanted.connect(self._show_wanted)
        self.banners.covered.connect(self.canvas.write_below)
        self.canvas.stepped.connect(self.queue.step)
        self.images.tiles.clicked.connect(self._leave_overview)
        for view in (self.images.tiles, self.contact_sheet.tiles, self.study_view):
            view.chosen.connect(self.open_image)
        for field in (self.images.search, self.side.note):
            field.left.connect(self._focus_view)

    def show_view(self, name: str) -> None:
        self.view = name
        pages = {
            "image_view": self._image_page,
            "contact_sheet": self._sheet_page,
            "study_view": self.study_view,
        }
        self._pages.setCurrentWidget(self._splitter if self._has_folder else self.welcome)
        self._views.setCurrentWidget(pages[name])
        self.images.fold_into(self._above_sheet if name == "contact_sheet" else None)
        self.banners.lie_over(self._in_view(), at_top=self._in_view() is self.canvas)
        if not self._has_folder:
            self.welcome.list_recent(self.state.preferences.now)
        elif name == "study_view":
            self.study_view.refresh()
        self._focus_view()
        self.changed.emit()

    def open_image(self, name: str) -> None:
        self.queue.go_to(name)
        self.show_view("image_view")

    def selected(self) -> list[str]:
        """The images selected on the contact sheet if that is in view, or else in the list."""
        return (
            self.contact_sheet if self.view == "contact_sheet" else self.images
        ).tiles.selected()

    def use_tool(self, tool: Tool) -> None:
        self.canvas.use(tool)
        self.changed.emit()

    def restore_layout(self) -> None:
        room = self.screen().availableSize()
        self.resize((room * 0.85).expandedTo(QSize(1600, 1000)).boundedTo(room))
        if room.height() <= self.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)
        restorers = self.restoreGeometry, self._splitter.restoreState, self._image_page.restoreState
        for restore, state in zip(restorers, self.state.preferences.now.layout, strict=False):
            restore(QByteArray.fromBase64(state.encode()))

    def remember_layout(self) -> None:
        states = self.saveGeometry(), self._splitter.saveState(), self._image_page.saveState()
        layout = [state.toBase64().toStdString() for state in states]
        self.state.preferences.remember(layout=layout)

    @property
    def _has_folder(self) -> bool:
        return bool(self.document.study or self.document.glimpse)

    def _lay_out(self) -> None:
        middle = column(self.canvas, self.bar)
        middle.setStretch(0, 1)
        middle.setSpacing(0)
        self._image_page = _splitter(holder(middle), self.side, stretchy=0, sizes=[850, 250])
        self._above_sheet = row()
        sheet = column(self._above_sheet, self.contact_sheet)
        sheet.setStretch(1, 1)
        sheet.setSpacing(0)
        self._sheet_page = holder(sheet)
        self._views = _stack(self._image_page, self._sheet_page, self.study_view)
        self._splitter = _splitter(self.images, self._views, stretchy=1, sizes=[235, 1100])
        self._pages = _stack(self.welcome, self._splitter)
        self.setCentralWidget(whole := holder(column(self._pages)))
        self.banners.setParent(whole)
        self.setStatusBar(self.status)

    def _in_view(self) -> QWidget:
        views = self.canvas, self.contact_sheet.tiles, self.study_view
        return views[self._views.currentIndex()] if self._has_folder else self.welcome

    def _focus_view(self) -> None:
        self._in_view().setFocus()

    def _in_gesture(self) -> bool:
        return self.canvas.in_gesture or self.bar.slider.isSliderDown()

    def _leave_overview(self) -> None:
        if self.view != "image_view":
            self.show_view("image_view")

    def _show_wanted(self, names: list[str]) -> None:
        """Undo changes nothing out of sight."""
        if names and self.view != "contact_sheet":
            self.show_view("image_view" if len(names) == 1 else "contact_sheet")


def _splitter(*widgets: QWidget, stretchy: int, sizes: list[int]) -> QSplitter:
    splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
    for widget in widgets:
        splitter.addWidget(widget)
    splitter.setStretchFactor(stretchy, 1)
    splitter.setSizes(sizes)
    return splitter


def _stack(*widgets: QWidget) -> QStackedWidget:
    stack = QStackedWidget()
    for widget in widgets:
        stack.addWidget(widget)
    return stack
