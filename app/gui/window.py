"""The main window: the workspace, with a controller for each feature."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from dermotrace.app.gui.actions import Actions
from dermotrace.app.gui.common.declarations import Action, Needs
from dermotrace.app.gui.common.widgets import ask
from dermotrace.app.gui.common.workers import Lane, wait_for
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.decisions import DecisionController
from dermotrace.app.gui.controllers.editing import EditController
from dermotrace.app.gui.controllers.exporting import ExportController
from dermotrace.app.gui.controllers.fields import FieldsController
from dermotrace.app.gui.controllers.finetuning import FinetuneController
from dermotrace.app.gui.controllers.help import HelpController
from dermotrace.app.gui.controllers.importing import ImportController
from dermotrace.app.gui.controllers.labels import LabelController
from dermotrace.app.gui.controllers.messages import MessageController
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.controllers.readers import ReaderController
from dermotrace.app.gui.controllers.record import RecordController
from dermotrace.app.gui.controllers.scale import ScaleController
from dermotrace.app.gui.controllers.style import StyleController
from dermotrace.app.gui.controllers.team import TeamController
from dermotrace.app.gui.controllers.viewing import ViewController
from dermotrace.app.gui.controllers.visits import VisitController
from dermotrace.app.gui.menus import Menus
from dermotrace.app.gui.panels.workspace import Workspace

TILES_MS = 30
"""The list is painted so much later than the icons, or the two would make one long stall."""


class Window(Workspace):
    """Making a controller here registers it. Within a menu's group, their order counts."""

    def __init__(self, reader: str | None = None) -> None:
        super().__init__()
        self.folders = FolderController(self, reader)
        self.importing = ImportController(self, self.folders)
        self.fields = FieldsController(self, self.folders)
        self.exporting = ExportController(self)
        self.editing = EditController(self)
        self.scale = ScaleController(self)
        self.record = RecordController(self)
        self.visits = VisitController(self, self.folders)
        self.labels = LabelController(self)
        self.decisions = DecisionController(self)
        self.viewing = ViewController(self)
        self.readers = ReaderController(self, self.folders)
        self.team = TeamController(self)
        self.finetuning = FinetuneController(self, self.folders)
        self.drawing_style = StyleController(self)
        self.help = HelpController(self)
        self.messages = MessageController(self)

        self._controllers = self.findChildren(Controller)
        declared = [item for controller in self._controllers for item in controller.actions()]
        self.commands = self._actions = Actions(
            self, (item for item in declared if isinstance(item, Action))
        )
        self.menus = Menus(self, self._actions, declared)
        self.restore_layout()
        self.changed.connect(self._follow)
        self.restyled.connect(self.draw_icons)
        self.setAcceptDrops(True)
        self.show_view("image_view")

    def draw_icons(self) -> None:
        """Icons and thumbnails, which wait so that the first picture need not."""
        self._actions.draw_icons()
        self.menus.draw_icons()
        self.images.tiles.painter.ready = True
        QTimer.singleShot(TILES_MS, self, self.images.tiles.repaint_tiles)

    def changeEvent(self, event: QEvent) -> None:
        """The reader may be coming back from another window on the same folder."""
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.folders.refresh()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.folders.open(
            next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        """The window goes once the work is on some disk. The process waits for a hung share."""
        self.document.save()
        self.document.commit()
        failure = wait_for(self.state.saver.secure)
        words = self.state.saver.failure or str(failure)
        if failure and not ask(self, "Not saved", words, ["Close and lose the changes"]):
            event.ignore()
            return
        self.remember_layout()
        self.hide()
        for controller in self._controllers:
            controller.stop()
        self.document.save()
        lanes = self.workers.stop()
        for timer in self.findChildren(QTimer):
            timer.stop()
        wait_for(partial(self._leave, lanes))

    def _leave(self, lanes: list[Lane]) -> None:
        """First what needs only this computer, and then what may have to wait for a share."""
        self.state.saver.keep_safe()
        self.state.preferences.write()
        for lane in lanes:
            lane.join()
        self.folders.leave()

    def _follow(self) -> None:
        document = self.document
        if not document.study:
            available = Needs.NOTHING
        elif self.view != "image_view":
            available = Needs.STUDY
        else:
            available = Needs.PICTURE if document.draft else Needs.IMAGE_VIEW
        self._actions.update_states(available)
        self.menus.update_states(available)
        self.status.hint.setText(self.canvas.tool.hint if available >= Needs.IMAGE_VIEW else "")
        parts = (document.title, document.study.folder.name if document.study else "", "Dermotrace")
        self.setWindowTitle(" – ".join(filter(None, parts)).replace("[*]", "[*][*]"))
