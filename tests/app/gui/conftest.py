import os
import sys
import threading
from contextlib import contextmanager

import pytest
from PySide6.QtWidgets import QMessageBox
from watching import LISTENERS, Share, tell, watching_locks

from dermotrace.app.gui import launch
from dermotrace.app.gui.common import theme
from dermotrace.app.gui.state import file_watch

from driving import Hands, wait_until


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    theme.apply_theme(qapp)


class QtImportWatch:
    """Notes Qt modules that another thread imports. That crashes PySide6 only now and then."""

    def __init__(self):
        self.found = []

    def find_spec(self, name, *_):
        elsewhere = threading.current_thread() is not threading.main_thread()
        if elsewhere and name.startswith(("PySide6", "qtpy")):
            self.found.append(name)


@pytest.fixture(autouse=True)
def qt_is_imported_only_on_the_gui_thread():
    sys.meta_path.insert(0, watch := QtImportWatch())
    yield
    sys.meta_path.remove(watch)
    assert not watch.found


@pytest.fixture
def open_window(qtbot, monkeypatch, share):
    """Opens real windows. The test fails if one raises, or leaves a thread behind."""
    monkeypatch.setattr(file_watch, "PATIENCE_SECONDS", 10)  # a busy computer is no slow share
    windows, threads = [], set(threading.enumerate())

    def open_window(folder=None, reader="Ann", reference=None):
        hook = sys.excepthook
        windows.append(window := launch.start(folder, reader, reference))
        window.own_hook, sys.excepthook = sys.excepthook, hook
        window.showNormal()
        window.resize(1300, 740)
        hands = Hands(window)
        hands.settle()
        return hands

    yield open_window
    for window in windows:
        if window.isVisible():
            window.close()
        window.deleteLater()
    wait_until(lambda: set(threading.enumerate()) <= threads, 5)


@pytest.fixture
def hands(open_window, images):
    return open_window(images)


@pytest.fixture
def answer(monkeypatch):
    """Sets the button that the next questions are answered with. Gives the questions asked."""

    def answer(text):
        asked = []

        def press(box):
            asked.append(box.text())
            next(button for button in box.buttons() if text in button.text()).click()

        monkeypatch.setattr(QMessageBox, "exec", press)
        return asked

    return answer


@pytest.fixture(scope="session")
def audited():
    """A hook cannot be taken off again, so it stays, with nobody listening."""

    def hook(event, arguments):
        if LISTENERS and arguments and event.startswith(("open", "os.", "sqlite3.connect")):
            tell(arguments[0])

    sys.addaudithook(hook)


@pytest.fixture
def share(tmp_path, home, monkeypatch, audited):
    """Any test fails if a window's GUI thread touches its files, or may wait for one of them."""

    def reporting(call):  # these raise no audit event
        return lambda path, *more, **options: (tell(path), call(path, *more, **options))[1]

    for name in ("stat", "lstat", "access"):
        monkeypatch.setattr(os, name, reporting(getattr(os, name)))
    for kind in ("Lock", "RLock"):
        monkeypatch.setattr(threading, kind, watching_locks(getattr(threading, kind)))
    LISTENERS.append(share := Share(tmp_path, home))
    yield share
    LISTENERS.remove(share)
    if share.faults:
        pytest.fail("\n".join(dict.fromkeys(share.faults)), pytrace=False)


@pytest.fixture
def hung(clinic, monkeypatch, share):
    """Within it the clinic's files do not answer, and the GUI thread may not wait for them."""

    @contextmanager
    def hung():
        LISTENERS.append(hanging := Share(clinic))
        hanging.answers.clear()
        try:
            with monkeypatch.context() as patch:
                patch.setattr(file_watch, "PATIENCE_SECONDS", 0.02)
                yield hanging
        finally:
            LISTENERS.remove(hanging)
            hanging.answers.set()
        assert not hanging.gave_up

    return hung
