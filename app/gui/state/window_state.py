"""Everything that a window knows, made and joined up in one place."""

from PySide6.QtCore import QObject

from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.app.gui.state.preferences import Preferences
from dermotrace.app.gui.state.prefetch import Prefetcher
from dermotrace.app.gui.state.saver import Saver
from dermotrace.app.gui.state.study_fields import StudyFields
from dermotrace.app.gui.state.thumbnails import Thumbnails
from dermotrace.app.gui.state.view_options import ViewOptions


class WindowState(QObject):
    """Widgets and controllers take from this the parts that they need."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workers = workers = Workers(self)
        self.preferences = Preferences(workers)
        self.model = ModelLoader(workers)
        self.saver = Saver(workers)
        self.prefetcher = Prefetcher(workers, self.model)
        self.document = document = Document(self.prefetcher, self.saver, self.model)
        self.fields = StudyFields(document, workers.lane("fields", behind=self.prefetcher.lane))
        self.queue = ImageQueue(document, workers, self.model, self.fields)
        self.scores = LiveScores(document, workers.lane("scores", behind=self.prefetcher.lane))
        self.thumbnails = Thumbnails(document, workers, self.model, behind=self.prefetcher.lane)
        self.options = ViewOptions(self, self.preferences)
