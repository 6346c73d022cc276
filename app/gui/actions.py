"""Every command of the window, with its key and icon, and when it is available."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence

from dermotrace.app.gui.common import theme
from dermotrace.app.gui.dialogs import help as help_dialogs
from dermotrace.app.gui.dialogs.history import HistoryDialog
from dermotrace.app.gui.dialogs.rules import RulesDialog
from dermotrace.app.gui.state import decisions
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import State

if TYPE_CHECKING:
    from dermotrace.app.gui.window import Window

ALWAYS, STUDY, IMAGE, PICTURE = range(4)
"""What a command needs: nothing, an open folder, the image view, or a readable picture in it."""
REPEATING = (
    "next",
    "previous",
    "undo",
    "redo",
    "tighter",
    "looser",
    "smaller",
    "larger",
    "zoom_in",
    "zoom_out",
)
TOOL_KEYS = {
    "border": ("mdi6.gesture-tap", "V"),
    "brush": ("mdi6.brush", "B"),
    "eraser": ("mdi6.eraser", "E"),
    "polygon": ("mdi6.vector-polygon", "P"),
    "delete_part": ("mdi6.delete-outline", "Del"),
    "ruler": ("mdi6.ruler", "M"),
}
LOOKS = {
    "hidden": ("Hide outlines", "mdi6.eye-off-outline", "H"),
    "reference": ("Show the reference", "", "R"),
    "proposal": ("Show the proposal", "", ""),
    "readers": ("Show all readers", "", ""),
    "unsure": ("Show where the model is unsure", "", "U"),
    "disagreement": ("Show the disagreement with the reference", "", ""),
    "diameters": ("Draw the diameters", "", ""),
    "zoom_to_lesion": ("Zoom to the lesion", "mdi6.image-filter-center-focus", "Z"),
}
VIEWS = {
    "image_view": ("Image", "mdi6.image-outline", "Ctrl+1"),
    "sheet_view": ("Contact sheet", "mdi6.view-grid-outline", "Ctrl+2"),
    "study_view": ("Study figures", "mdi6.chart-scatter-plot", "Ctrl+3"),
}


@dataclass(frozen=True)
class Spec:
    name: str
    text: str
    needs: int
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""
    checkable: bool = False


class Actions(dict[str, QAction]):
    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window, self._specs = window, list(_specs(window))
        for spec in self._specs:
            self[spec.name] = action = QAction(spec.text, window, checkable=spec.checkable)
            action.setShortcuts([QKeySequence(key) for key in spec.keys.split()])
            action.setAutoRepeat(spec.name in REPEATING)
            key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(action.iconText() + (f" ({key})" if key else ""))
            action.triggered.connect(lambda _=False, run=spec.run: run())
            window.addAction(action)
        for names in (TOOL_KEYS, VIEWS):
            group = QActionGroup(window)
            for name in names:
                group.addAction(self[name])

    def draw_icons(self) -> None:
        for spec in self._specs:
            if spec.icon:
                self[spec.name].setIcon(theme.icon(spec.icon))

    def update_states(self) -> None:
        window, document = self._window, self._window.document
        on_image = bool(document.study) and window.view == "image_view"
        available = {
            ALWAYS: True,
            STUDY: bool(document.study),
            IMAGE: on_image,
            PICTURE: on_image and bool(document.draft),
        }
        also: dict[str, object] = {
            "undo": document.done,
            "redo": document.undone,
            "proposal_again": document.proposed,
        }
        also |= {"blind": not (document.study and document.study.rules.blind)}
        for spec in self._specs:
            self[spec.name].setEnabled(available[spec.needs] and bool(also.get(spec.name, True)))
        state = document.sheet.standing.state if document.sheet else State.NEW
        checked = {
            "flag": state == State.FLAGGED,
            "exclude": state == State.EXCLUDED,
            "blind": document.blind,
            window.view: True,
        }
        checked |= {name: getattr(window.display.look, name) for name in LOOKS}
        checked |= {name: tool is window.canvas.tool for name, tool in window.tools.items()}
        for name, value in checked.items():
            self[name].setChecked(value)
        reviewing = bool(document.reviewing)
        self["send_back"].setVisible(reviewing)
        self["flag"].setVisible(not reviewing)
        self["exclude"].setVisible(not reviewing)
        self["accept"].setText("Approve and next" if document.judging else "Accept and next")


def _specs(w: "Window") -> Iterator[Spec]:
    document, canvas, errands = w.document, w.canvas, w.errands

    def edit(label: str, change: Callable[[Draft], Draft]) -> Callable[[], object]:
        return lambda: document.apply(label, change(document.draft)) if document.draft else None

    def afresh(draft: Draft) -> Draft:
        return Draft(document.proposed or draft.outline)

    yield Spec("open", "Open…", ALWAYS, w.folders.choose, "Ctrl+O", "mdi6.folder-open-outline")
    yield Spec("demo", "Open the demo", ALWAYS, w.folders.open_demo)
    yield Spec("import", "Import outlines…", STUDY, w.importing.import_outlines)
    yield Spec("export", "Export…", STUDY, errands.export, "Ctrl+E", "mdi6.tray-arrow-up")
    yield Spec("report", "Save a report…", STUDY, errands.report)
    yield Spec("quit", "Quit", ALWAYS, w.close, "Ctrl+Q")

    yield Spec("accept", "Accept and next", PICTURE, w.enter, "Return Enter")
    yield Spec(
        "next", "Next image", IMAGE, partial(w.queue.step, 1), "D Right", "mdi6.chevron-right"
    )
    yield Spec(
        "previous",
        "Previous image",
        IMAGE,
        partial(w.queue.step, -1),
        "A Left",
        "mdi6.chevron-left",
    )
    yield Spec(
        "flag",
        "Flag",
        IMAGE,
        partial(document.toggle, State.FLAGGED),
        "F",
        "mdi6.flag-outline",
        True,
    )
    yield Spec(
        "exclude",
        "Exclude",
        IMAGE,
        partial(document.toggle, State.EXCLUDED),
        "X",
        "mdi6.cancel",
        True,
    )
    yield Spec("no_lesion", "No lesion", PICTURE, partial(decisions.accept_no_lesion, w.queue), "N")
    yield Spec("send_back", "Send back…", PICTURE, errands.send_back, icon="mdi6.reply")
    yield Spec(
        "history",
        "History…",
        PICTURE,
        lambda: HistoryDialog(w, document).open(),
        icon="mdi6.history",
    )

    yield Spec("undo", "Undo", STUDY, document.undo, "Ctrl+Z", "mdi6.undo")
    yield Spec("redo", "Redo", STUDY, document.redo, "Ctrl+Shift+Z Ctrl+Y", "mdi6.redo")
    yield Spec("cancel", "Cancel the gesture", IMAGE, w.escape, "Esc")
    for name, (icon, key) in TOOL_KEYS.items():
        yield Spec(name, w.tools[name].label, IMAGE, partial(w.use_tool, name), key, icon, True)
    yield Spec("smaller", "Smaller brush or reach", IMAGE, partial(w.resize_tool, 1 / 1.2), "[")
    yield Spec("larger", "Larger brush or reach", IMAGE, partial(w.resize_tool, 1.2), "]")
    yield Spec("tighter", "Tighter", PICTURE, lambda: w.bar.nudge(-1), "-")
    yield Spec("looser", "Looser", PICTURE, lambda: w.bar.nudge(1), "+ =")
    yield Spec("smooth", "Smooth", PICTURE, edit("Smooth", edits.smooth), "S")
    yield Spec("fill_holes", "Fill holes", PICTURE, edit("Fill holes", edits.fill_holes))
    yield Spec(
        "keep_largest", "Keep the largest part", PICTURE, edit("Keep largest", edits.keep_largest)
    )
    yield Spec(
        "proposal_again", "Back to the proposal", PICTURE, edit("Back to the proposal", afresh)
    )
    yield Spec("clear", "Clear, to draw from nothing", PICTURE, edit("Clear", edits.clear), "C")
    yield Spec(
        "copy_scale",
        "Copy the scale to the selected images",
        PICTURE,
        lambda: errands.copy_scale(w.images.tiles.selected()),
    )

    for name, (text, icon, key) in VIEWS.items():
        yield Spec(name, text, STUDY, partial(w.show_view, name), key, icon, True)
    for name, (text, icon, key) in LOOKS.items():
        yield Spec(name, text, IMAGE, partial(w.toggle_look, name), key, icon, True)
    yield Spec(
        "fit",
        "Fit the image",
        PICTURE,
        partial(canvas.frame, lesion=False),
        "Ctrl+F",
        "mdi6.fit-to-screen-outline",
    )
    yield Spec("actual_size", "Actual size", PICTURE, canvas.actual_size, "Ctrl+0")
    yield Spec("zoom_in", "Zoom in", PICTURE, partial(canvas.zoom, 1.25), "Ctrl++ Ctrl+=")
    yield Spec("zoom_out", "Zoom out", PICTURE, partial(canvas.zoom, 0.8), "Ctrl+-")

    yield Spec(
        "blind",
        "Read blind",
        STUDY,
        lambda: w.folders.read_blind(not document.reads_blind),
        checkable=True,
    )
    yield Spec(
        "rules", "Study rules…", STUDY, lambda: RulesDialog(w, document, w.folders.use_model).open()
    )
    yield Spec("outline_all", "Outline all images now", STUDY, errands.outline_all)
    yield Spec(
        "finetune", "Fine-tune…", STUDY, w.learning.dialog.begin, "Ctrl+T", "mdi6.school-outline"
    )
    yield Spec("models", "Models…", ALWAYS, w.learning.show_models)

    yield Spec("guide", "Guide", ALWAYS, partial(help_dialogs.show_guide, w), "F1")
    yield Spec("keys", "Keys", ALWAYS, lambda: help_dialogs.show_keys(w, w.commands.values()), "?")
    yield Spec("self_check", "Self-check", ALWAYS, errands.self_check)
    yield Spec("about", "About Dermotrace", ALWAYS, partial(help_dialogs.show_about, w))
