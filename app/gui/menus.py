"""The menus, the toolbar and the rows of buttons, filled from the controllers' declarations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget, QWidgetAction

from dermotrace.app.gui.actions import Actions
from dermotrace.app.gui.common import theme
from dermotrace.app.gui.common.declarations import Action, Needs, Submenu
from dermotrace.app.gui.common.widgets import ActionButton, literal
from dermotrace.app.gui.panels.workspace import Workspace

MENU_BAR = ("File", "Edit", "Tools", "Image", "View", "Study", "Help")
GROUPS = {
    "File": "open exchange quit",
    "Edit": "history shape restart",
    "Tools": "tools size scale",
    "Image": "decide move",
    "View": "views zoom show appearance",
    "Study": "reading team model",
    "Toolbar": "main tools history move zoom views reader",
    "Bar": "decide accept",
    "Side": "scale history",
}
"""The order of each menu's groups. Within a group, it is the order of declaration."""
RIGHT_GROUP = "reader"
BESIDE_ICON = Qt.ToolButtonStyle.ToolButtonTextBesideIcon
Declared = Action | Submenu


class Menus:
    """`buttons` holds the toolbar's button for each submenu that is there, by name."""

    def __init__(
        self, window: Workspace, actions: Actions, declarations: Sequence[Declared]
    ) -> None:
        self._window, self._actions = window, actions
        self._placed: dict[str, dict[str, list[Declared]]] = defaultdict(lambda: defaultdict(list))
        for declared in declarations:
            for place in declared.places.split():
                menu, group = place.split("/")
                self._placed[menu][group].append(declared)
        self._submenus = {d.name: d for d in declarations if isinstance(d, Submenu)}
        self.buttons: dict[str, QToolButton] = {}
        for title in MENU_BAR:
            self._fill(window.menuBar().addMenu(f"&{title}"), title)
        self._fill_toolbar()
        for name, panel in (
            ("Bar", window.bar),
            ("Side", window.side),
            ("Labels", window.side.labels),
        ):
            for _, members in self._groups(name):
                for declared in members:
                    main = isinstance(declared, Action) and declared.prominent
                    panel.add_button(ActionButton(actions[declared.name], primary=main))

    def draw_icons(self) -> None:
        for name, button in self.buttons.items():
            button.setIcon(theme.icon(self._submenus[name].icon))

    def update_states(self, available: Needs) -> None:
        for name, button in self.buttons.items():
            submenu = self._submenus[name]
            button.setEnabled(submenu.needs <= available)
            if submenu.caption:
                button.setText(literal(submenu.caption()) + "  ")

    def _groups(self, menu: str) -> Iterator[tuple[str, list[Declared]]]:
        placed = self._placed[menu]
        for group in dict.fromkeys([*GROUPS.get(menu, "").split(), *placed]):
            if group in placed:
                yield group, placed[group]

    def _fill(self, menu: QMenu, name: str) -> None:
        for _, members in self._groups(name):
            if not menu.isEmpty():
                menu.addSeparator()
            for declared in members:
                if isinstance(declared, Action):
                    menu.addAction(self._actions[declared.name])
                else:
                    menu.addMenu(self._submenu(declared))

    def _fill_toolbar(self) -> None:
        toolbar = QToolBar("Tools", self._window, movable=False, iconSize=QSize(22, 22))
        toolbar.setObjectName("tools")
        toolbar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._window.addToolBar(toolbar)
        for group, members in self._groups("Toolbar"):
            if group == RIGHT_GROUP:
                toolbar.addWidget(space := QWidget())
                space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            elif toolbar.actions():
                toolbar.addSeparator()
            for declared in sorted(members, key=lambda member: isinstance(member, Submenu)):
                if isinstance(declared, Submenu):
                    toolbar.addWidget(self._button(declared))
                    continue
                toolbar.addAction(action := self._actions[declared.name])
                if declared.prominent and isinstance(
                    button := toolbar.widgetForAction(action), QToolButton
                ):
                    button.setToolButtonStyle(BESIDE_ICON)

    def _button(self, submenu: Submenu) -> QToolButton:
        button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setMenu(self._submenu(submenu))
        button.setToolTip(submenu.text)
        button.setAccessibleName(submenu.text)
        if submenu.caption:
            button.setToolButtonStyle(BESIDE_ICON)
        self.buttons[submenu.name] = button
        return button

    def _submenu(self, submenu: Submenu) -> QMenu:
        """Made once, however many places it has."""
        if made := self._window.findChild(QMenu, submenu.name):
            return made
        menu = QMenu(submenu.text, self._window)
        menu.setObjectName(submenu.name)
        self._fill(menu, submenu.name)
        if submenu.choices:
            menu.aboutToShow.connect(lambda: _list_choices(menu, submenu))
        if submenu.widget:
            menu.addSeparator()
            holder = QWidgetAction(menu)
            holder.setDefaultWidget(submenu.widget)
            menu.addAction(holder)
        return menu


def _list_choices(menu: QMenu, submenu: Submenu) -> None:
    menu.clear()
    for choice in submenu.choices() if submenu.choices else ():
        action = menu.addAction(literal(choice.text))
        action.setCheckable(choice.current)
        action.setChecked(choice.current)
        action.triggered.connect(lambda _=False, run=choice.run: run())
    if menu.isEmpty():
        menu.addAction("None yet").setEnabled(False)
