"""Light and dark colours, and icons that follow them."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QByteArray, QDir, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap, QRawFont
from PySide6.QtWidgets import QApplication

from dermotrace import resources
from dermotrace.core.settings import read_settings
from dermotrace.core.storage.records import State

APPEARANCES = ("System", "Light", "Dark")
ACCENT = "#1B6FB5"
WARNING = "#D9822B"
WARNING_TEXT = "#A85400", "#F0A050"
"""On light and on dark."""
STATES = {
    State.NEW: ("mdi6.circle-outline", "#8A8F96"),
    State.EDITED: ("mdi6.pencil", "#3D9BE0"),
    State.ACCEPTED: ("mdi6.check-circle", "#12A57A"),
    State.FLAGGED: ("mdi6.flag", WARNING),
    State.EXCLUDED: ("mdi6.cancel", "#8A8F96"),
}
ICON_SIDE = 96
"""Icons are drawn once, this large, and Qt shrinks them to each screen's needs."""
Role = QPalette.ColorRole
LIGHT_AND_DARK = {
    (Role.Window, Role.AlternateBase): ("#F3F4F6", "#26282C"),
    (Role.Base, Role.ToolTipBase): ("#FFFFFF", "#1C1E21"),
    (Role.Button,): ("#F6F7F8", "#383B41"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1D2126", "#E6E8EB"),
    (Role.PlaceholderText,): ("#5F6670", "#9CA3AD"),
    (Role.Highlight, Role.Accent): (ACCENT, ACCENT),
    (Role.HighlightedText,): ("#FFFFFF", "#FFFFFF"),
    (Role.Link,): (ACCENT, "#6DB8F5"),
    (Role.Mid,): ("#D3D6DB", "#45494F"),
}


def apply_theme(app: QApplication, choice: str = "") -> None:
    """One of `APPEARANCES`, or by default the one in the settings."""
    choice = choice or read_settings().appearance
    dark = choice == "Dark" or (
        choice == "System" and app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    )
    palette = QPalette(
        *(
            QColor(LIGHT_AND_DARK[roles][dark])
            for roles in ((Role.Button,), (Role.Window, Role.AlternateBase))
        )
    )
    for roles, colours in LIGHT_AND_DARK.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(("#A2A7AE", "#6C727A")[dark]))
    app.setStyle("Fusion")
    app.setPalette(palette)
    QDir.setSearchPaths("resources", [str(resources.FOLDER)])
    app.setStyleSheet((resources.FOLDER / "theme.qss").read_text("utf-8"))


def warning_text(palette: QPalette) -> QColor:
    return QColor(WARNING_TEXT[palette.color(Role.Base).lightnessF() < 0.5])


def icon(name: str, colour: str | None = None) -> QIcon:
    """A symbol of the Material Design font, such as "mdi6.undo", in the text's colour."""
    palette, drawn = QApplication.palette(), QIcon()
    data, codes = _icon_font()
    font = QRawFont(data, ICON_SIDE)
    (glyph,) = font.glyphIndexesForString(chr(int(codes[name.removeprefix("mdi6.")], 16)))
    for mode, ink in (
        (QIcon.Mode.Normal, QColor(colour or palette.color(Role.Text))),
        (QIcon.Mode.Disabled, palette.color(QPalette.ColorGroup.Disabled, Role.Text)),
    ):
        pixmap = QPixmap(ICON_SIDE, ICON_SIDE)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(font.pathForGlyph(glyph).translated(0, font.ascent()), ink)
        drawn.addPixmap(pixmap, mode)
    return drawn


@cache
def _icon_font() -> tuple[QByteArray, dict[str, str]]:
    """The font that qtawesome ships, and each symbol's character code.

    qtawesome itself is not imported. That builds every class of Qt, which would stall the GUI
    thread, and can crash PySide6 on any other.
    """
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    font, codes = (next(folder.glob(f"materialdesignicons6*.{kind}")) for kind in ("ttf", "json"))
    return QByteArray(font.read_bytes()), json.loads(codes.read_bytes())
