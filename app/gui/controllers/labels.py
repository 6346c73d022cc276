"""Labels: the study's list of them, the one that is being drawn, and saying that it is absent."""

from dataclasses import replace
from functools import partial

from dermotrace.app.gui.canvas.tools.loop import Loop
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.common.widgets import literal
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.dialogs.labels import LabelsDialog
from dermotrace.app.gui.panels.labels import KEYS
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.records import Label
from dermotrace.core.study.labels import STRUCTURES, labels_of, new_labels


class LabelController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._loop, self._label = Loop(self.document), ""
        self.document.changed.connect(self._follow)

    def actions(self) -> Declarations:
        document = self.document
        yield Action(
            "add_structures",
            "Add the dermoscopic structures",
            self._add_structures,
            "Study/labels",
            Needs.STUDY,
            enabled=self._missing_structures,
        )
        yield Action(
            "absent",
            "Absent",
            self._toggle_absent,
            "Image/labels Labels/labels",
            Needs.PICTURE,
            keys="Shift+N",
            enabled=lambda: document.label,
            checked=self._is_absent,
            visible=lambda: document.labels,
        )
        yield Action(
            "labels",
            "Labels…",
            lambda: LabelsDialog(self.window, document).open(),
            "Study/labels",
            Needs.STUDY,
        )
        yield replace(
            self.tool_action("loop", self._loop, "L", "mdi6.lasso"), visible=lambda: document.labels
        )
        for place, key in enumerate(f"0{KEYS}"):
            yield Action(
                f"label_{key}",
                partial(self._words, place),
                partial(self._activate, place),
                "Tools/labels",
                Needs.IMAGE_VIEW,
                keys=key,
                checked=partial(self._is_active, place),
                choice_of="label",
                visible=partial(self._has_place, place),
            )

    def _has_place(self, place: int) -> bool:
        return len(self.document.labels) >= max(place, 1)

    def _is_active(self, place: int) -> bool:
        keys = ["", *(label.key for label in self.document.labels)]
        return keys[place : place + 1] == [self.document.label]

    def _words(self, place: int) -> str:
        names = ["the lesion", *(label.name for label in self.document.labels)]
        return literal(f"Draw {names[place]}") if place < len(names) else "Draw a label"

    def _activate(self, place: int) -> None:
        self.document.activate(self.document.labels[place - 1].key if place else "")

    def _missing_structures(self) -> list[Label]:
        study = self.document.study
        return new_labels(labels_of(study), STRUCTURES) if study else []

    def _add_structures(self) -> None:
        records = self._missing_structures()
        self.document.change(lambda session: session.set_labels("Add labels", records))

    def _is_absent(self) -> bool:
        marking = self.document.markings.get(self.document.label)
        return bool(marking and marking.draft.outline.is_empty)

    def _toggle_absent(self) -> None:
        if self._is_absent():
            self.document.mark("Not looked for", None)
        elif draft := self.document.draft:
            self.document.mark("Absent", Draft(Outline.empty(draft.outline.size)))

    def _follow(self) -> None:
        """A label is mostly many patches, so the loop takes the place of the border tool."""
        window, (before, self._label) = self.window, (self._label, self.document.label)
        if before == self._label:
            return
        window.bar.cancel()
        window.canvas.tool.cancel()
        if not before and window.canvas.tool is window.default_tool:
            window.use_tool(self._loop)
        elif not self._label and window.canvas.tool is self._loop:
            window.use_tool(window.default_tool)
