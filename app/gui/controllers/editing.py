"""Correcting the outline: the tools, the edits that need no pointer, undo and History."""

from collections.abc import Callable
from functools import partial

from dermotrace.app.gui.canvas.tools.brush import Brush, Eraser
from dermotrace.app.gui.canvas.tools.cut import Cut
from dermotrace.app.gui.canvas.tools.parts import DeletePart
from dermotrace.app.gui.canvas.tools.polygon import Polygon
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs, Submenu
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.dialogs.history import HistoryDialog
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft

SIZE_STEP = 1.2


class EditController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._lane = self.workers.lane("history")

    def actions(self) -> Declarations:
        yield from self._history_actions()
        yield from self._tool_actions()
        yield from self._edit_actions()

    def _history_actions(self) -> Declarations:
        document, places = self.document, "Edit/history Toolbar/history"
        yield Action(
            "undo",
            "Undo",
            document.undo,
            places,
            Needs.STUDY,
            keys="Ctrl+Z",
            icon="mdi6.undo",
            enabled=lambda: document.done,
            repeats=True,
        )
        yield Action(
            "redo",
            "Redo",
            document.redo,
            places,
            Needs.STUDY,
            keys="Ctrl+Shift+Z Ctrl+Y",
            icon="mdi6.redo",
            enabled=lambda: document.undone,
            repeats=True,
        )
        yield Action(
            "history",
            "History…",
            lambda: HistoryDialog(self.window, document, self._lane).open(),
            "Edit/history Side/history",
            Needs.PICTURE,
            icon="mdi6.history",
        )

    def _tool_actions(self) -> Declarations:
        document = self.document
        yield self.tool_action("border", self.window.default_tool, "V", "mdi6.gesture-tap")
        yield self.tool_action("brush", Brush(document), "B", "mdi6.brush")
        yield self.tool_action("eraser", Eraser(document), "E", "mdi6.eraser")
        yield self.tool_action("cut", Cut(document), "T", "mdi6.content-cut")
        yield self.tool_action("polygon", Polygon(document), "P", "mdi6.vector-polygon")
        yield self.tool_action("delete_part", DeletePart(document), "Del", "mdi6.delete-outline")
        yield Action("cancel", "Cancel the gesture", self._cancel, "", Needs.IMAGE_VIEW, keys="Esc")
        for name, factor, key in (("smaller", 1 / SIZE_STEP, "["), ("larger", SIZE_STEP, "]")):
            text, run = f"{name.title()} brush or reach", partial(self._resize_tool, factor)
            yield Action(name, text, run, "Tools/size", Needs.IMAGE_VIEW, keys=key, repeats=True)

    def _edit_actions(self) -> Declarations:
        for name, direction, keys in (("tighter", -1, "-"), ("looser", 1, "+ =")):
            run = partial(self.window.bar.nudge, direction)
            yield Action(
                name, name.title(), run, "Edit/shape", Needs.PICTURE, keys=keys, repeats=True
            )
        yield Submenu(
            "Tidy", "Tidy the outline", "Toolbar/tools", Needs.IMAGE_VIEW, icon="mdi6.auto-fix"
        )
        shape, restart = "Edit/shape Tidy/shape", "Edit/restart Tidy/restart"
        yield Action(
            "snap",
            "Snap to the pigment",
            self.window.assistant.snap,
            shape,
            Needs.PICTURE,
            keys="G",
            icon="mdi6.magnet",
            enabled=lambda: (draft := self.document.draft) and not draft.outline.is_empty,
        )
        yield Action(
            "smooth", "Smooth", self._edit("Smooth", edits.smooth), shape, Needs.PICTURE, keys="S"
        )
        yield Action(
            "fill_holes",
            "Fill holes",
            self._edit("Fill holes", edits.fill_holes),
            shape,
            Needs.PICTURE,
        )
        yield Action(
            "keep_largest",
            "Keep the largest part",
            self._edit("Keep largest", edits.keep_largest),
            shape,
            Needs.PICTURE,
        )
        yield Action(
            "proposal_again",
            "Back to the proposal",
            self._edit("Back to the proposal", self._proposed),
            restart,
            Needs.PICTURE,
            enabled=lambda: self.document.proposed,
        )
        yield Action(
            "clear",
            "Clear, to draw from nothing",
            self._edit("Clear", edits.clear),
            restart,
            Needs.PICTURE,
            keys="C",
        )

    def _edit(self, label: str, change: Callable[[Draft], Draft]) -> Callable[[], None]:
        def run() -> None:
            if draft := self.document.draft:
                self.document.apply(label, change(draft))

        return run

    def _proposed(self, draft: Draft) -> Draft:
        return Draft(self.document.proposed or draft.outline)

    def _resize_tool(self, factor: float) -> None:
        self.window.canvas.tool.resize(factor)
        self.window.canvas.update()

    def _cancel(self) -> None:
        window = self.window
        if not (window.canvas.tool.cancel() or window.bar.cancel()):
            window.use_tool(window.default_tool)
        window.canvas.update()
