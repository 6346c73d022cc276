"""How a feature declares its actions and submenus.

`places` lists where one appears, as words of the form "Menu/group". A menu is one of the menu
bar's, a `Submenu`'s name, "Toolbar", "Bar" (under the picture) or "Side" (under the sizes).
`menus.GROUPS` gives the order of the groups; one that is not there comes last.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import NamedTuple

from PySide6.QtWidgets import QWidget


class Needs(IntEnum):
    """What must be there for an action to be enabled. Each includes those before it."""

    NOTHING = 0
    STUDY = 1
    IMAGE_VIEW = 2
    PICTURE = 3


@dataclass(frozen=True)
class Action:
    """One thing that the user can do. Its functions are asked again after every change.

    Attributes
    ----------
    name
        Its key in `Window.commands`.
    text
        Its words, or a function that gives them.
    keys
        Its shortcuts, separated by spaces.
    icon
        A name in qtawesome's mdi6 font.
    enabled
        A condition beyond `needs`.
    checked
        Makes it checkable.
    choice_of
        Actions that share this word are shown as a choice of one.
    repeats
        Whether holding its key repeats it.
    prominent
        Labelled on the toolbar, and the main button in the bar.
    """

    name: str
    text: str | Callable[[], str]
    run: Callable[[], object]
    places: str = ""
    needs: Needs = Needs.NOTHING
    _: KW_ONLY
    keys: str = ""
    icon: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    visible: Callable[[], object] | None = None
    choice_of: str = ""
    repeats: bool = False
    prominent: bool = False


class Choice(NamedTuple):
    text: str
    run: Callable[[], object]
    current: bool = False


@dataclass(frozen=True)
class Submenu:
    """A menu within a menu, or a button on the toolbar that opens it.

    Attributes
    ----------
    choices
        Fills it each time that it opens. Without this, actions place themselves in it.
    widget
        Stands at its end.
    caption
        The words on its toolbar button, which otherwise has only the icon.
    """

    name: str
    text: str
    places: str
    needs: Needs = Needs.NOTHING
    _: KW_ONLY
    icon: str = ""
    choices: Callable[[], Iterable[Choice]] | None = None
    widget: QWidget | None = None
    caption: Callable[[], str] | None = None


Declarations = Iterable[Action | Submenu]
