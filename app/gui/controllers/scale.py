"""Millimetres: setting an image's scale, giving it to others, the caliper and the margin."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dermotrace.app.gui.canvas.tools.ruler import Caliper, ScaleTool
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.dialogs.length import ask_millimetres
from dermotrace.app.gui.dialogs.ruler_sheet import RulerSheetDialog, left_out
from dermotrace.app.gui.panels.banner import Choices
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.analysis.ruler_sheet import Offer, RulerSheet, ruler_sheet
from dermotrace.core.geometry.measurements import measure
from dermotrace.core.geometry.outline import Point
from dermotrace.core.images.ruler import Ruler
from dermotrace.core.picture import Spacing
from dermotrace.core.storage.records import Scale
from dermotrace.core.study import scales
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import LoadedImage, ReadingSession, Step
from dermotrace.core.study.repeats import original
from dermotrace.core.wording import counted


class ScaleController(Controller):
    """The scale tool is for one use: any answer, or another image, puts it down."""

    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self.tool = ScaleTool(self.document, self._dragged)
        self._lane = self.workers.lane("ruler")
        self._announced: Step | None = None
        self.document.moved.connect(self._put_down)
        window.changed.connect(self._follow)

    def actions(self) -> Declarations:
        places = "Tools/scale Toolbar/tools Side/scale"
        yield replace(
            self.tool_action("ruler", self.tool, "M", "mdi6.ruler", places), run=self._begin
        )
        yield Action(
            "same_ruler",
            "Find this ruler in the other images…",
            self._search_others,
            "Tools/scale",
            Needs.PICTURE,
            enabled=self._own_ticks,
        )
        yield Action(
            "copy_scale",
            "Copy the scale to the selected images",
            self._copy,
            "Tools/scale",
            Needs.PICTURE,
        )
        caliper = Caliper(self.document)
        yield self.tool_action(
            "caliper", caliper, "Shift+M", "mdi6.arrow-expand-horizontal", "Tools/scale"
        )
        yield Action(
            "margin",
            "Draw a margin…",
            self._ask_margin,
            "Tools/scale Display/show",
            Needs.PICTURE,
            checked=lambda: self.state.options.look.margin,
        )

    def _begin(self) -> None:
        study, image = self.document.study, self.document.image
        self.tool.ruler = Ruler()
        self.window.use_tool(self.tool)
        if study and image and image.picture:
            self.banners.dismiss("scale_set")
            self.banners.say("Looking for the ruler…", "scale", {"Cancel": self._put_down})
            search = partial(scales.search_for_ruler, study, image.name)
            self._lane.submit(lambda: search()[0], partial(self._offer, image), key="ruler")

    def _offer(self, image: LoadedImage, found: scales.FoundRuler) -> None:
        study = self.document.study
        if (
            not study
            or image is not self.document.image
            or self.window.canvas.tool is not self.tool
        ):
            return
        same = image.identity and image.identity.same_picture(found.identity)
        self.tool.ruler = ruler = found.ruler if same else Ruler()
        self.window.canvas.update()
        choices: Choices = {}
        what = "lesion" if self._has_lesion() else "picture"
        words = "No ruler was found. Drag along a length that you know."
        if ruler:
            before = scales.earlier_answer(study, ruler.kind)
            words = "How far apart are the finest ticks, which are marked in green?"
            for tick in scales.TICK_STEPS:
                scale = found.scale(tick)
                text = f"{tick:g} mm{', as before' if tick == before else ''}"
                text += f"\nruler {(len(ruler.ticks) - 1) * tick:g} mm"
                choices[f"{text}\n{what} {self._length(scale.spacing)}"] = partial(self._set, scale)
        if spacing := self.document.spacing:
            words += f" This replaces a scale by which the {what} is {self._length(spacing)}."
        self.banners.say(words, "scale", choices | {"Cancel": self._put_down})

    def _dragged(self, start: Point, end: Point, steps: int) -> None:
        if not ((image := self.document.image) and image.picture):
            return
        line = (
            f"That line spans {counted(steps, 'step')} of the ruler. Its length"
            if steps
            else "The length of that line"
        )
        question = f"{line}, in millimetres:"
        if self.document.spacing:
            question = f"This replaces the image's scale.\n{question}"
        length = ask_millimetres(self.window, "Set scale", question, 1000)
        if length and image is self.document.image:
            self._set(scales.dragged_scale(image.picture.header, start, end, length))

    def _set(self, scale: Scale) -> None:
        before = self.document.spacing
        self._put_down()
        self.document.add(scale, "Set scale")
        what = f"The {'lesion' if self._has_lesion() else 'picture'} is"
        words = f"The scale is set. {what} {self._length(scale.spacing)} long."
        if before:
            words = (
                f"The scale is replaced. {what} now {self._length(scale.spacing)} long, and was "
                f"{self._length(before)}."
            )
        choices: Choices = {}
        if scale.tick and self.document.study and len(self.document.study.names) > 1:
            choices = {"The same for every image with this ruler…": self._search_others}
        self._say_set(words, choices)

    def _say_set(self, words: str, choices: Choices) -> None:
        self._announced = self.document.done[-1] if self.document.done else None
        self.banners.say(words, "scale_set", choices | {"Undo": self.document.undo, "Close": None})

    def _has_lesion(self) -> bool:
        return bool((lesion := self.document.lesion) and not lesion.outline.is_empty)

    def _length(self, spacing: Spacing | None) -> str:
        """The lesion's longest diameter or, with no outline, the picture's long side."""
        lesion = self.document.lesion
        assert spacing and lesion
        side = max(n * step for n, step in zip(lesion.outline.size, spacing, strict=True))
        return f"{measure(lesion.outline, spacing).longest or side:.1f} mm"

    def _put_down(self) -> None:
        self.banners.dismiss("scale", "scale_set")
        if self.window.canvas.tool is self.tool:
            self.window.use_tool(self.window.default_tool)

    def _follow(self) -> None:
        if self.window.canvas.tool is not self.tool:
            self.banners.dismiss("scale")
        if not self.document.done or self.document.done[-1] is not self._announced:
            self.banners.dismiss("scale_set")  # its Undo would take back something else

    def _own_ticks(self) -> Scale | None:
        study = self.document.study
        return scales.from_ticks(study, self.document.name) if study else None

    def _search_others(self) -> None:
        if (session := self.document.session) and (like := self._own_ticks()):
            names = list(dict.fromkeys(map(original, session.names)))
            search = partial(ruler_sheet, session.study, like, names)
            self.workers.run("Looking for rulers", search, partial(self._show_sheet, session))

    def _show_sheet(self, session: ReadingSession, sheet: RulerSheet) -> None:
        def take(offers: list[Offer]) -> None:
            found = [(o.identity, o.scale) for o in offers if o.still_holds(session.study)]
            self._keep(session, "Set scales", found, "The scale is set for", sheet.problems)

        if session is not self.document.session:
            return
        if sheet.offers:
            RulerSheetDialog(self.window, sheet, session.title, take).open()
        else:
            words = f"No other image that lacks a scale shows this ruler. {left_out(sheet)}"
            self.banners.report(words, sheet.problems)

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

        def done(result: tuple[list[tuple[Identity, Scale]], list[str]]) -> None:
            measured = partial(scales.measured_spacing, session.study)
            found = [(i, scale) for i, scale in result[0] if not measured(i.name, i.header)]
            self._keep(session, "Copy the scale", found, "The scale is now assumed for", result[1])

        copy = partial(scales.copied_scales, session.study, source, targets)
        self.workers.run("Copying the scale", copy, done)

    def _keep(
        self,
        session: ReadingSession,
        label: str,
        found: Sequence[tuple[Identity, Scale]],
        words: str,
        problems: list[str],
    ) -> None:
        if session is not self.document.session:
            return
        self.document.change(lambda session: session.add(label, found))
        words = f"{words} {counted(len(found), 'image')}."
        if problems or not found:
            self.banners.report(words, problems)
        else:
            self._say_set(words, {})

    def _ask_margin(self) -> None:
        options = self.state.options
        if options.look.margin:
            options.set("margin", 0.0)
        elif not self.document.spacing:
            self.banners.say("A margin in millimetres needs a scale. Press Set scale first.")
        else:
            question = "Millimetres round the lesion:"
            options.set("margin", ask_millimetres(self.window, "Margin", question, 50, "2") or 0.0)
        self.window.changed.emit()
