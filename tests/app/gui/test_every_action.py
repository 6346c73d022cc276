"""No action of the window has the GUI thread touch a file, or wait for one."""

import pytest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QInputDialog, QMenu, QPushButton

from dermotrace.app import doctor
from dermotrace.app.gui.controllers import opening
from dermotrace.app.gui.dialogs.team import AssignDialog
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Scale
from dermotrace.core.study import visits
from dermotrace.core.study.labels import new_labels
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study
from dermotrace.models import library

from making import FIRST, FOURTH, SECOND, THIRD, disc, put

LAST = ("blind", "assign", "unlink_visit", "remove_field", "open", "demo", "demo_visits")
"""These take away what other actions need."""


@pytest.fixture
def hands(open_window, images, small_weights):
    """A window on earlier work of every kind, none of which it has in memory."""
    library.use(library.take_in(small_weights, library.ADDED, "small").name)
    for reader in ("Ann", "Bob"):
        study = Study(images, reader)
        for name in (FIRST, SECOND, THIRD):
            put(study, name, disc(radius=50))
            put(study, name, disc(radius=55 + len(reader)))
    ann = ReadingSession(Study.settled(images, "Ann"))
    ann.set_labels("Add labels", new_labels([], ["Scar"]))
    ann.mark(ann.open(FIRST), "Loop", "scar", Draft(disc(radius=9)))
    scale = Scale(spacing=(0.1, 0.1), source="ruler", tick=1.0, kind=(1, 1, 1, 1))
    ann.add("Set scale", [(ann.study.identify(FIRST), scale)])
    ann.save()
    return open_window(images)


@pytest.fixture
def answers(clinic, images, monkeypatch, answer):
    """Every question gets an answer that lets the action go ahead."""
    (table := clinic / "table.csv").write_text(
        f"image,lesion,date\n{FIRST},a,2025-01-20\n{SECOND},a,2026-01-20\n"
    )

    mask = min((clinic / "masks").iterdir())

    def folder(_parent, title, *_):
        return str(images if title == "Folder of images" else clinic / "masks")

    def file(_parent, title, *_):
        return str(table if "table" in title else mask), ""

    answer("")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("2", True))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", folder)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", file)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(clinic / "saved"), ""))
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(clinic / "record.png")])
    monkeypatch.setattr(QDialog, "exec", lambda dialog: dialog.accept() or 1)
    monkeypatch.setattr(doctor, "examine", lambda: ("Well.", True))
    monkeypatch.setattr(opening, "demo_folder", lambda: images)
    monkeypatch.setattr(visits, "demo_of_visits", lambda: images)


def finish_dialogs(hands):
    """Gives whether there were any."""
    dialogs = [one for one in hands.window.findChildren(QDialog) if one.isVisible()]
    for dialog in dialogs:
        if isinstance(dialog, AssignDialog):
            dialog.readers.setPlainText("Ann\nBob")
        if hasattr(dialog, "fixed"):
            dialog.fixed.click()
        if table := getattr(dialog, "table", None):
            table.setCurrentItem(table.topLevelItem(0))
        hands.settle()
        main = [b for b in dialog.findChildren(QPushButton) if b.property("primary")]
        if main and main[0].isEnabled() and main[0].isVisible():
            main[0].click()
        else:
            dialog.close()
        hands.settle()
    return bool(dialogs)


def test_every_action_leaves_the_files_to_the_lanes(hands, answers):
    window, commands = hands.window, hands.window.commands
    first = ["import_table", "history", "reset_style", "follow_style"]
    rest = [name for name in commands if name not in (*first, *LAST, "quit")]
    left, opened = set(commands) - {"quit"}, set()

    def use(name):
        window.open_image(FIRST)
        window.images.tiles.selected = lambda: [FIRST, SECOND]
        hands.settle()
        if commands[name].isEnabled():
            hands.command(name)
            if finish_dialogs(hands):
                opened.add(name)
            left.discard(name)

    window.open_image(FOURTH)
    hands.settle()
    hands.command("looser")
    hands.command("accept")
    for name in (*first, *rest):
        use(name)
    for menu in window.findChildren(QMenu):
        menu.aboutToShow.emit()
    window.readers.second_reading("Bob")
    for name in ("send_back", "accept", "undo", "redo", "history"):
        use(name)
    window.queue.review("")
    window.state.options.set("margin", 0.0)
    hands.document.activate("scar")
    for name in ("absent", "history", *LAST):
        use(name)
    QApplication.clipboard().clear()
    assert not left
    assert opened >= {
        "guide",
        "keys",
        "about",
        "self_check",
        "models",
        "export",
        "import",
        "visits",
    }
