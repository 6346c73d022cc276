"""What all controllers have in common."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from dermotrace.app.gui.canvas.tools.tool import Tool
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.panels.workspace import Workspace


class Controller(QObject):
    """One feature of the window: its actions, and the questions and jobs that they start."""

    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self.window, self.state, self.banners = window, window.state, window.banners
        self.document, self.queue, self.workers = window.document, window.queue, window.workers

    def actions(self) -> Declarations:
        """Its actions and submenus. The window asks once."""
        return ()

    def stop(self) -> None:
        """End whatever would outlive the window."""

    def with_fields(self, run: Callable[[], object]) -> None:
        """Call `run` once the study's fields are read. An earlier edit would lose their roles."""
        study, lane = self.document.study, self.state.fields.lane
        if lane.busy:
            lane.submit(lambda: None, lambda _: study is self.document.study and run(), key="then")
        else:
            run()

    def tool_action(
        self, name: str, tool: Tool, keys: str, icon: str, places: str = "Tools/tools Toolbar/tools"
    ) -> Action:
        """The action that picks up a tool."""
        return Action(
            name,
            tool.label,
            partial(self.window.use_tool, tool),
            places,
            Needs.IMAGE_VIEW,
            keys=keys,
            icon=icon,
            checked=lambda: self.window.canvas.tool is tool,
            choice_of="tool",
        )
