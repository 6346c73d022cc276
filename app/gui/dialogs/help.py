"""The guide, the keys, the self-check and the About box."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QFontDatabase, QImage, QKeySequence, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QTextBrowser, QWidget

from dermotrace import resources
from dermotrace.app.gui.common.widgets import Dialog, button, column, label, row
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.core.home import version

GUIDE = resources.FOLDER / "guide"
PICTURE_WIDTH = 780
POINTING = (
    ("Zoom", "Wheel, or pinch"),
    ("Pan", "Space and drag, or the middle button"),
    ("Remove a border point", "Right-click it"),
    ("Cut out, or erase", "Use the right button, or hold Ctrl"),
    ("Snap one stretch to the pigment", "Hold Shift, and click or draw"),
    ("Move the pointer without a mouse", "Shift and the arrows"),
    ("Click there, or drag", "K, or hold it and press the arrows"),
    ("Right-click there", "Backspace"),
)
INTENDED_USE = (
    "Dermotrace outlines and measures skin lesions in dermoscopy images, for documentation and "
    "research. It does not diagnose, and it is not a medical device. A physician must check "
    "every outline.\n\n"
    "The models msfnet and dinov2, and fine-tunes of them, are for non-commercial use only "
    "(CC BY-NC 4.0): they learnt from ISIC 2017, HAM10000 and MILK10k. msfnet-cc0 learnt from "
    "ISIC 2017 alone, and is for any use. Most of those images show light skin.\n\n"
    "The program has the MIT licence. It uses Qt under the LGPL, and other libraries under their "
    "own licences."
)


class Guide(QTextBrowser):
    """A page of the guide. Its links lead to the other pages."""

    def __init__(self, file: str) -> None:
        super().__init__(openLinks=False)
        self.anchorClicked.connect(lambda link: self.turn_to(link.fileName()))
        self.document().setDocumentMargin(20)
        self.turn_to(file)

    def turn_to(self, file: str) -> None:
        self.setMarkdown((GUIDE / file).read_text("utf-8"))
        _loosen(self.document())
        self.verticalScrollBar().setValue(0)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures are scaled to the page here, as Markdown cannot say how wide they are."""
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(str(GUIDE / QUrl(name).fileName()))
        ratio = self.devicePixelRatioF()
        image = image.scaledToWidth(
            round(min(image.width(), PICTURE_WIDTH) * ratio),
            Qt.TransformationMode.SmoothTransformation,
        )
        image.setDevicePixelRatio(ratio)
        return image


def show_guide(parent: QWidget, file: str) -> None:
    _show(parent, "Guide", Guide(file), PICTURE_WIDTH + 110, 680)


def show_keys(parent: QWidget, actions: Iterable[QAction]) -> None:
    table, native = Table("Keys", ("To", "Press")), QKeySequence.SequenceFormat.NativeText
    keys = [
        (a.iconText(), "  or  ".join(key.toString(native) for key in a.shortcuts()))
        for a in actions
        if a.shortcuts()
    ]
    table.fill([*POINTING, *keys], None)
    _show(parent, "Keys", table, 560, 660)


def show_self_check(parent: QWidget, report: str) -> None:
    text = QPlainTextEdit(report, readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    _show(parent, "Self-check", text, 860, 420)


def show_about(parent: QWidget) -> None:
    _show(
        parent,
        "About Dermotrace",
        label(f"Dermotrace {version()}\n\n{INTENDED_USE}", wrap=True),
        520,
        340,
    )


def _loosen(document: QTextDocument) -> None:
    """Qt's Markdown leaves hardly any room between paragraphs, and none around a table's cells."""
    for block in map(document.findBlockByNumber, range(document.blockCount())):
        cursor, form = QTextCursor(block), block.blockFormat()
        if table := cursor.currentTable():
            cells = table.format()
            cells.setCellPadding(5)
            table.setFormat(cells)
        else:
            form.setTopMargin(24 if form.headingLevel() > 1 else 0)
            form.setBottomMargin(12)
            cursor.setBlockFormat(form)


def _show(parent: QWidget, title: str, content: QWidget, width: int, height: int) -> None:
    dialog = Dialog(parent, title)
    content.setAccessibleName(title)
    dialog.setLayout(column(content, row(None, button("Close", dialog.accept)), margin=16))
    dialog.resize(width, height)
    dialog.show()
