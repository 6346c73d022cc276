"""Asking for a length in millimetres."""

import re

from PySide6.QtWidgets import QInputDialog, QWidget

LENGTH = re.compile(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(mm)?\s*", re.IGNORECASE)


def ask_millimetres(
    parent: QWidget, title: str, question: str, most: float, start: str = ""
) -> float | None:
    """Asks until it gets a length or is cancelled. A spin box would read 2,5 as 25."""
    words, text = question, start
    while True:
        text, given = QInputDialog.getText(parent, title, words, text=text)
        if not given:
            return None
        match = LENGTH.fullmatch(text)
        if match and 0 < (length := float(match[1].replace(",", "."))) <= most:
            return length
        words = f"{question}\nType a number above 0 and up to {most:g}, such as 2.5."
