"""Where each command stands in the menus and on the toolbar."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget, QWidgetAction

from dermotrace.app.gui.common import theme
from dermotrace.app.gui.common.widgets import literal
from dermotrace.app.gui.panels.adjust import Adjust
from dermotrace.app.gui.panels.welcome import recent_folders
from dermotrace.core.settings import read_settings

if TYPE_CHECKING:
    from dermotrace.app.gui.window import Window

TIDY = "smooth fill_holes keep_largest | proposal_again clear"
SHOW = "reference proposal readers unsure disagreement diameters"
MENUS = {
    "&File": "open Recent demo | import export report | quit",
    "&Edit": f"undo redo history | tighter looser {TIDY}",
    "&Tools": "border brush eraser polygon delete_part | smaller larger | ruler copy_scale",
    "&Image": "accept no_lesion flag exclude send_back | next previous",
    "&View": (
        "image_view sheet_view study_view | fit actual_size zoom_in zoom_out zoom_to_lesion | "
        "hidden Display | Appearance"
    ),
    "&Study": "Reader blind Second_reading rules | outline_all finetune models",
    "&Help": "guide keys self_check about",
}
TOOLBAR = (
    "open export finetune | border brush eraser polygon delete_part ruler Tidy | undo redo | "
    "previous next | fit zoom_to_lesion hidden Display | image_view sheet_view study_view"
)
WITH_TEXT = ("open", "export", "finetune")
Choice = tuple[str, Callable[[], object], bool]


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.toolbar = QToolBar("Tools", window, movable=False, iconSize=QSize(22, 22))
        self.toolbar.setObjectName("tools")
        self.toolbar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        window.addToolBar(self.toolbar)
        self._submenus = {
            "Recent": self._listing("Recent folders", self._recent),
            "Appearance": self._listing("Appearance", self._appearances),
            "Reader": self._listing("Reader", self._readers),
            "Second_reading": self._listing("Second reading", self._colleagues),
        }
        display, tidy = QMenu("Display", window), QMenu("Tidy the outline", window)
        self._submenus["Display"] = display
        for title, names in MENUS.items():
            self._fill(window.menuBar().addMenu(title), names)
        self._fill(tidy, TIDY)
        self._fill(display, f"{SHOW} |")
        sliders = QWidgetAction(display)
        sliders.setDefaultWidget(Adjust(window.display))
        display.addAction(sliders)
        self._popups = {
            "Tidy": (self._popup(tidy), "mdi6.auto-fix"),
            "Display": (self._popup(display), "mdi6.brightness-6"),
        }
        self._fill(self.toolbar, TOOLBAR)
        self.reader = self._popup(self._submenus["Reader"])
        self.reader.setToolTip("Who is reading. Click to switch.")
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.toolbar.addWidget(space)
        self.toolbar.addWidget(self.reader)
        for labelled in (
            self.reader,
            *(self.toolbar.widgetForAction(window.commands[name]) for name in WITH_TEXT),
        ):
            assert isinstance(labelled, QToolButton)
            labelled.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def draw_icons(self) -> None:
        for popup, icon in (*self._popups.values(), (self.reader, "mdi6.account-circle-outline")):
            popup.setIcon(theme.icon(icon))

    def update_states(self) -> None:
        window = self._window
        name = window.fontMetrics().elidedText(
            window.folders.reader, Qt.TextElideMode.ElideRight, 170
        )
        self.reader.setText(literal(name) + (", blind  " if window.document.blind else "  "))
        for popup, _ in self._popups.values():
            popup.setEnabled(window.commands["border"].isEnabled())

    def _fill(self, target: QMenu | QToolBar, names: str) -> None:
        for name in names.split():
            if name == "|":
                target.addSeparator()
            elif name in self._window.commands:
                target.addAction(self._window.commands[name])
            elif isinstance(target, QToolBar):
                target.addWidget(self._popups[name][0])
            else:
                target.addMenu(self._submenus[name])

    def _popup(self, menu: QMenu) -> QToolButton:
        popup = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        popup.setMenu(menu)
        popup.setToolTip(menu.title())
        popup.setAccessibleName(menu.title())
        return popup

    def _listing(self, title: str, choices: Callable[[], Iterable[Choice]]) -> QMenu:
        """A menu that is filled each time it opens."""
        menu = QMenu(title, self._window)

        def fill() -> None:
            menu.clear()
            for text, run, current in choices():
                action = menu.addAction(literal(text))
                action.setCheckable(current)
                action.setChecked(current)
                action.triggered.connect(lambda _=False, run=run: run())
            if menu.isEmpty():
                menu.addAction("None yet").setEnabled(False)

        menu.aboutToShow.connect(fill)
        return menu

    def _recent(self) -> Iterable[Choice]:
        return (
            (str(folder), partial(self._window.folders.open, folder), False)
            for folder in recent_folders()
        )

    def _appearances(self) -> Iterable[Choice]:
        current = read_settings().get("appearance", "System")
        return (
            (name, partial(self._window.use_appearance, name), name == current)
            for name in theme.APPEARANCES
        )

    def _readers(self) -> Iterable[Choice]:
        folders, study = self._window.folders, self._window.document.study
        for name in study.readers if study else [folders.reader]:
            yield name, partial(folders.switch_reader, name), name == folders.reader
        yield "Another reader…", self._window.errands.another_reader, False

    def _colleagues(self) -> Iterable[Choice]:
        window = self._window
        for name in window.document.study.colleagues if window.document.study else ():
            yield (
                f"Review {name}",
                partial(window.errands.second_reading, name),
                name == window.document.reviewing,
            )
        if window.document.reviewing:
            yield "Back to my own reading", partial(window.queue.review, ""), False
