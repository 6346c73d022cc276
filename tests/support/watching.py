"""Who touches the files of a share, under which locks, and what happens while it hangs."""

import os
import sys
import threading
import traceback

LISTENERS = []
WINDOW = "dermotrace.app.gui."
_thread = threading.local()


def tell(path):
    for listener in LISTENERS:
        listener(path)


def on_gui_thread():
    return threading.current_thread() is threading.main_thread()


def _stack():
    return reversed(list(traceback.walk_stack(sys._getframe())))


def in_window():
    """Whether the window asks, and neither the test itself nor the launch that precedes it."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in _stack()]
    callers = [name for name in modules if name.startswith(WINDOW) or "test_" in name]
    return bool(callers) and callers[-1].startswith(WINDOW) and f"{WINDOW}launch" not in callers


def _where():
    """The product's part of the stack."""
    ours = ((f, n) for f, n in _stack() if f.f_globals.get("__name__", "").startswith("dermotrace"))
    return " > ".join(f"{frame.f_code.co_qualname}:{line}" for frame, line in ours)


class WatchedLock:
    def __init__(self, lock):
        self._lock = lock

    def __enter__(self):
        for share in LISTENERS if on_gui_thread() else ():
            if self not in share.taken and in_window():
                share.taken.add(self)
        self._lock.acquire()
        vars(_thread).setdefault("held", []).append(self)

    def __exit__(self, *_):
        _thread.held.remove(self)
        self._lock.release()


def watching_locks(make):
    """Stands in for `threading.Lock` or `RLock`. Those of libraries stay as they are."""

    def lock():
        module = sys._getframe(1).f_globals["__name__"]
        is_ours = module.startswith(("dermotrace.core", "dermotrace.app"))
        return WatchedLock(make()) if is_ours else make()

    return lock


class Share:
    """The files in some folders. While it hangs, `stuck` has the waiting threads' names."""

    def __init__(self, *folders):
        self.folders, self.stuck = tuple(map(str, folders)), set()
        self.taken, self._touches, self._held = set(), [], {}
        self.answers, self.gave_up = threading.Event(), False
        self.answers.set()

    @property
    def faults(self):
        """The stack of each touch by the GUI thread, or under a lock that it has `taken`."""
        return self._touches + [f"Locked: {self._held[n]}" for n in self.taken & set(self._held)]

    def __call__(self, path):
        if not (isinstance(path, str | os.PathLike) and str(path).startswith(self.folders)):
            return
        if on_gui_thread():
            if in_window():
                self._touches.append(_where())
            return
        for lock in set(getattr(_thread, "held", ())) - set(self._held):
            self._held[lock] = _where()
        if not self.answers.is_set():
            self.stuck.add(threading.current_thread().name)
            if not self.answers.wait(20):  # the GUI thread is waiting for this one
                self.gave_up = True
                self.answers.set()
