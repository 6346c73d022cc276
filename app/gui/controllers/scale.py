"""Millimetres: setting an image's scale, and copying it to others."""

from functools import partial

from PySide6.QtWidgets import QInputDialog

from dermotrace.app.gui.canvas.tools.ruler import Ruler
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.core.study.scales import copy_scale
from dermotrace.core.wording import counted


class ScaleController(Controller):
    def actions(self) -> Declarations:
        ruler = Ruler(self.document, self._ask_length)
        yield self.tool_action(
            "ruler", ruler, "M", "mdi6.ruler", "Tools/scale Toolbar/tools Side/scale"
        )
        yield Action(
            "copy_scale",
            "Copy the scale to the selected images",
            self._copy,
            "Tools/scale",
            Needs.PICTURE,
        )

    def _ask_length(self) -> float | None:
        length, given = QInputDialog.getDouble(
            self.window, "Set scale", "The length of that line, in millimetres:", 5, 0.01, 1000, 2
        )
        return length if given else None

    def _copy(self) -> None:
        session, source = self.document.session, self.document.name
        if not session:
            return
        if not (
            targets := [name for name in self.window.images.tiles.selected() if name != source]
        ):
            self.banners.say(
                "Select the images in the list first, with Ctrl or Shift, and end on the one "
                "that has the scale."
            )
            return

        def done(result: tuple[int, list[str]]) -> None:
            self.banners.report(
                f"The scale is now assumed for {counted(result[0], 'image')}.", result[1]
            )
            self.state.saver.save(session)

        self.workers.run(
            "Copying the scale", partial(copy_scale, session.study, source, targets), done
        )
