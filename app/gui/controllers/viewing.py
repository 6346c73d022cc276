"""The three views, zoom, what is drawn over the picture, and light or dark."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QApplication

from dermotrace.app.gui.common import theme
from dermotrace.app.gui.common.declarations import Action, Choice, Declarations, Needs, Submenu
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.adjust import Adjust

VIEWS = {
    "image_view": ("Image", "mdi6.image-outline", "Ctrl+1"),
    "contact_sheet": ("Contact sheet", "mdi6.view-grid-outline", "Ctrl+2"),
    "study_view": ("Study figures", "mdi6.chart-scatter-plot", "Ctrl+3"),
}


class ViewController(Controller):
    def actions(self) -> Declarations:
        window, canvas = self.window, self.window.canvas
        for name, (text, icon, key) in VIEWS.items():
            yield Action(
                name,
                text,
                partial(window.show_view, name),
                "View/views Toolbar/views",
                Needs.STUDY,
                keys=key,
                icon=icon,
                checked=partial(self._is_view, name),
                choice_of="view",
            )
        yield Action(
            "fit",
            "Fit the image",
            partial(canvas.frame, lesion=False),
            "View/zoom Toolbar/zoom",
            Needs.PICTURE,
            keys="Ctrl+F",
            icon="mdi6.fit-to-screen-outline",
        )
        yield Action(
            "actual_size",
            "Actual size",
            canvas.actual_size,
            "View/zoom",
            Needs.PICTURE,
            keys="Ctrl+0",
        )
        for name, text, factor, keys in (
            ("zoom_in", "Zoom in", 1.25, "Ctrl++ Ctrl+="),
            ("zoom_out", "Zoom out", 0.8, "Ctrl+-"),
        ):
            run = partial(canvas.zoom, factor)
            yield Action(name, text, run, "View/zoom", Needs.PICTURE, keys=keys, repeats=True)
        yield self._option(
            "zoom_to_lesion",
            "Zoom to the lesion",
            "Z",
            "mdi6.image-filter-center-focus",
            "View/zoom Toolbar/zoom",
        )
        yield self._option(
            "hidden", "Hide outlines", "H", "mdi6.eye-off-outline", "View/show Toolbar/zoom"
        )
        yield Submenu(
            "Display",
            "Display",
            "View/show Toolbar/zoom",
            Needs.IMAGE_VIEW,
            icon="mdi6.brightness-6",
            widget=Adjust(self.state.options),
        )
        yield self._option("reference", "Show the reference", "R")
        yield self._option("proposal", "Show the proposal")
        yield self._option("readers", "Show all readers")
        yield self._option("unsure", "Show where the model is unsure", "U")
        yield self._option("disagreement", "Show the disagreement with the reference")
        yield self._option("diameters", "Draw the diameters")
        yield Submenu("Appearance", "Appearance", "View/appearance", choices=self._appearances)

    def use_appearance(self, name: str) -> None:
        self.state.preferences.remember(appearance=name)
        theme.apply_theme(QApplication.instance(), name)  # type: ignore[arg-type]
        self.window.restyled.emit()
        self.window.show_view(self.window.view)

    def _is_view(self, name: str) -> bool:
        return self.window.view == name

    def _option(
        self, name: str, text: str, keys: str = "", icon: str = "", places: str = "Display/show"
    ) -> Action:
        """The action that switches a field of the view options on and off."""
        options = self.state.options

        def toggle() -> None:
            options.set(name, value := not getattr(options.look, name))
            if name == "zoom_to_lesion":
                self.window.canvas.frame(lesion=value)

        return Action(
            name,
            text,
            toggle,
            places,
            Needs.IMAGE_VIEW,
            keys=keys,
            icon=icon,
            checked=lambda: getattr(options.look, name),
        )

    def _appearances(self) -> Iterator[Choice]:
        current = self.state.preferences.now.appearance
        for name in theme.APPEARANCES:
            yield Choice(name, partial(self.use_appearance, name), name == current)
