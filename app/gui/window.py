"""The main window: it lays the parts out and joins them up."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QSplitter, QStackedWidget, QWidget

from dermotrace.app.gui.actions import Actions
from dermotrace.app.gui.canvas.canvas import Canvas
from dermotrace.app.gui.canvas.tools.border import Border
from dermotrace.app.gui.canvas.tools.brush import Brush, Eraser
from dermotrace.app.gui.canvas.tools.parts import DeletePart
from dermotrace.app.gui.canvas.tools.polygon import Polygon
from dermotrace.app.gui.canvas.tools.ruler import Ruler
from dermotrace.app.gui.canvas.tools.tool import Tool
from dermotrace.app.gui.common import theme
from dermotrace.app.gui.common.widgets import ActionButton, ask, column, holder
from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.controllers.errands import Errands
from dermotrace.app.gui.controllers.finetuning import Learning
from dermotrace.app.gui.controllers.importing import Importing
from dermotrace.app.gui.controllers.messages import Notices
from dermotrace.app.gui.controllers.opening import Folders
from dermotrace.app.gui.menus import Menus
from dermotrace.app.gui.panels.action_bar import ActionBar
from dermotrace.app.gui.panels.banner import Banners
from dermotrace.app.gui.panels.contact_sheet import ContactSheet
from dermotrace.app.gui.panels.image_list import ImageList
from dermotrace.app.gui.panels.side import SidePanel
from dermotrace.app.gui.panels.status import StatusLine
from dermotrace.app.gui.panels.study_view import StudyView
from dermotrace.app.gui.panels.welcome import Welcome
from dermotrace.app.gui.state import decisions
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.app.gui.state.thumbnails import Thumbnails
from dermotrace.app.gui.state.view_options import ViewOptions
from dermotrace.core.settings import change_settings, read_settings


class Window(QMainWindow):
    def __init__(self, reader: str | None = None) -> None:
        super().__init__()
        self.view = "image_view"
        self.workers = Workers(self)
        self.document = document = Document(self.workers)
        self.queue, self.readout, self.display = (
            ImageQueue(document),
            LiveScores(document),
            ViewOptions(self),
        )
        self.banners, self.status = Banners(), StatusLine(document)
        self.folders = Folders(self, self.queue, self.banners, reader)
        self.errands = Errands(self, self.folders, self.banners)
        self.importing = Importing(self, self.folders, self.banners)
        self.learning = Learning(self, self.status, self.folders, self.banners)
        self.notices = Notices(self.queue, self.banners, self.errands.export)
        self.tools: dict[str, Tool] = {
            "border": Border(document),
            "brush": Brush(document),
            "eraser": Eraser(document),
            "polygon": Polygon(document),
            "delete_part": DeletePart(document),
            "ruler": Ruler(document, self.errands.ask_length),
        }
        self.canvas = Canvas(document, self.readout, self.display, self.tools["border"])
        self.commands = Actions(self)
        self.menus = Menus(self)
        self._lay_out()
        for signal in (document.changed, self.display.changed, self.folders.refreshed):
            signal.connect(self._follow)
        document.opened.connect(partial(self.show_view, "image_view"))
        self.folders.refreshed.connect(self.side.list_references)
        self.side.reference_chosen.connect(self.folders.use_reference)
        self.canvas.stepped.connect(self.queue.step)
        self.images.tiles.clicked.connect(self._leave_overview)
        for view in (self.images.tiles, self.contact_sheet.tiles, self.figures):
            view.chosen.connect(self._open_image)
        for field in (self.images.search, self.side.note):
            field.left.connect(self._focus_view)
        self.setAcceptDrops(True)
        self.show_view("image_view")

    def finish_dressing(self) -> None:
        """Icons and thumbnails, which wait so that the first picture need not."""
        self.commands.draw_icons()
        self.menus.draw_icons()
        self.images.tiles.ready = True
        self.images.tiles.repaint_tiles()

    def show_view(self, name: str) -> None:
        self.view = name
        pages = {
            "image_view": self.image_page,
            "sheet_view": self.contact_sheet,
            "study_view": self.figures,
        }
        self.pages.setCurrentWidget(self.splitter if self.document.study else self.welcome)
        self.views.setCurrentWidget(pages[name])
        if not self.document.study:
            self.welcome.list_recent()
        elif name == "study_view":
            self.figures.refresh()
        self._focus_view()
        self._follow()

    def use_tool(self, name: str) -> None:
        self.canvas.use(self.tools[name])
        self._follow()

    def resize_tool(self, factor: float) -> None:
        self.canvas.tool.resize(factor)
        self.canvas.update()

    def toggle_look(self, name: str) -> None:
        self.display.set(name, value := not getattr(self.display.look, name))
        if name == "zoom_to_lesion":
            self.canvas.frame(lesion=value)

    def use_appearance(self, name: str) -> None:
        change_settings(appearance=name)
        theme.apply_theme(QApplication.instance())  # type: ignore[arg-type]
        self.finish_dressing()
        self.show_view(self.view)

    def enter(self) -> None:
        if self.display.look.hidden:
            self.display.set("hidden", False)
        elif not (self.canvas.tool.gesture or self.canvas.preview or self.canvas.tool.finish()):
            decisions.accept_and_go_on(self.queue)
            self.learning.suggest()
        self.canvas.update()

    def escape(self) -> None:
        if not (self.canvas.tool.cancel() or self.bar.cancel()):
            self.use_tool("border")
        self.canvas.update()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.folders.open(
            next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        self.side.keep_note()
        failure = self.document.saver.save_now()
        if (
            failure
            and not failure.kept
            and not ask(self, "Not saved", str(failure), ["Close and lose the changes"])
        ):
            event.ignore()
            return
        self.hide()
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.learning.tuner.cancel()
        self.workers.close()
        if study := self.document.study:
            self.document.saver.save(study)
            self.document.saver.save_now()
            study.index.flush()
        self.folders.remember_place()
        states = self.saveGeometry(), self.splitter.saveState(), self.image_page.saveState()
        change_settings(layout=[state.toStdString() for state in map(QByteArray.toBase64, states)])

    def _lay_out(self) -> None:
        thumbnails, commands = Thumbnails(self.document), self.commands
        self.welcome = Welcome(self.folders.choose, self.folders.open_demo, self.folders.open)
        self.images = ImageList(self.queue, thumbnails)
        self.contact_sheet = ContactSheet(self.queue, thumbnails)
        self.figures = StudyView(self.queue)
        self.side = SidePanel(
            self.readout, [ActionButton(commands[name]) for name in ("ruler", "history")]
        )
        buttons: list[QWidget] = [
            ActionButton(commands[name]) for name in ("no_lesion", "exclude", "flag", "send_back")
        ]
        self.bar = ActionBar(
            self.canvas, [*buttons, ActionButton(commands["accept"], primary=True)]
        )
        middle = column(self.canvas, self.bar)
        middle.setStretch(0, 1)
        middle.setSpacing(0)
        self.image_page = _splitter(holder(middle), self.side, stretchy=0, sizes=[850, 250])
        self.views = _stack(self.image_page, self.contact_sheet, self.figures)
        self.splitter = _splitter(self.images, self.views, stretchy=1, sizes=[235, 1100])
        self.pages = _stack(self.welcome, self.splitter)
        whole = column(self.banners, self.pages)
        whole.setStretch(1, 1)
        whole.setSpacing(0)
        self.setCentralWidget(holder(whole))
        self.setStatusBar(self.status)
        room = self.screen().availableSize()
        self.resize((room * 0.85).expandedTo(QSize(1600, 1000)).boundedTo(room))
        if room.height() <= self.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)
        restorers = self.restoreGeometry, self.splitter.restoreState, self.image_page.restoreState
        for restore, state in zip(restorers, read_settings().get("layout", ()), strict=False):
            restore(QByteArray.fromBase64(state.encode()))

    def _focus_view(self) -> None:
        views = self.canvas, self.contact_sheet.tiles, self.figures
        (views[self.views.currentIndex()] if self.document.study else self.welcome).setFocus()

    def _leave_overview(self) -> None:
        if self.view != "image_view":
            self.show_view("image_view")

    def _open_image(self, name: str) -> None:
        self.queue.go_to(name)
        self.show_view("image_view")

    def _follow(self) -> None:
        document = self.document
        self.commands.update_states()
        self.menus.update_states()
        self.status.hint.setText(
            self.canvas.tool.hint if document.study and self.view == "image_view" else ""
        )
        parts = (document.name, document.study.folder.name if document.study else "", "Dermotrace")
        self.setWindowTitle(" – ".join(filter(None, parts)).replace("[*]", "[*][*]"))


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
