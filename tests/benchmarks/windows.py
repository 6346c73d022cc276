"""The same scenarios on Dermotrace's window and on labelme's, each in a process of its own.

    python windows.py dermotrace|labelme SCENARIO FOLDER

speed.py runs this. It prints milliseconds as JSON. labelme is driven through private names of
its version 7.9, in its own environment, so only Qt is imported at the top.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

LEFT, MIDDLE, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


def spin(until):
    while not until():
        QApplication.processEvents()
        if not until():
            time.sleep(0.0005)


def pause(seconds):
    end = time.monotonic() + seconds
    spin(lambda: time.monotonic() > end)


def timed(action, *arguments):
    """Up to the end of the painting that it causes."""
    start = time.perf_counter()
    action(*arguments)
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - start)


class Stalls:
    """A timer that ticks each millisecond, whenever the GUI thread is free."""

    def __init__(self):
        self.ticks = []
        self.timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(lambda: self.ticks.append(time.perf_counter()))
        self.timer.start()

    def during(self, *actions):
        """The longest wait between two ticks."""
        self.ticks[:] = [time.perf_counter()]
        for action in actions:
            action()
        return 1000 * max(b - a for a, b in pairwise([*self.ticks, time.perf_counter()]))


def since_launch():
    return 1000 * (time.time() - float(os.environ["LAUNCHED"]))


class Dermotrace:
    def __init__(self, folder):
        import dermotrace.app.cli  # noqa: F401 - a real launch pays for it too
        from dermotrace.app.gui import launch
        from dermotrace.app.gui.common import theme

        theme.apply_theme(QApplication([]))
        self.window = launch.start(folder)
        self.window.showNormal()
        self.window.resize(1600, 1000)
        self.canvas, self.document = self.window.canvas, self.window.document
        if folder:
            self.await_picture()

    def await_picture(self):
        spin(lambda: self.document.image)
        spin(lambda: self.document.shown is not None)

    def open(self, folder):
        self.window.folders.open(folder)
        self.await_picture()

    def open_to_picture(self, folder):
        """Until the picture is painted, which may be before it can be worked on."""
        self.window.folders.open(folder)
        spin(lambda: self.canvas.pyramid.pixels)

    def read(self):
        """A click, an undo, a redo and Enter."""
        click(self, 30)
        for name in ("undo", "redo", "accept"):
            timed(self.window.commands[name].trigger)
        self.await_picture()

    def next(self):
        self.window.queue.step(1)
        self.await_picture()

    def rest(self):
        pause(0.7)
        spin(lambda: not self.window.workers.busy)

    def handle(self):
        return self.canvas.view.to_canvas(self.document.draft.outline.parts[0].exterior.coords[0])

    def zoom(self, at):
        turn = QPoint(), QPoint(0, 120), NONE, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(self.canvas, QWheelEvent(at, at, *turn))


class Labelme:
    def __init__(self, folder):
        from labelme._app import MainWindow
        from loguru import logger

        logger.remove()
        QApplication([]).setStyle("Fusion")
        self.window = MainWindow(file_or_dir=folder and str(folder))
        self.canvas = self.window._canvas_widgets.canvas
        self.window.resize(1600, 1000)
        self.window.show()
        QApplication.processEvents()

    def open(self, folder):
        self.window._load_from_file_or_dir(file_or_dir=str(folder))

    def await_picture(self):
        pass

    def next(self):
        self.window._open_next_image()

    open_to_picture, read = open, next

    def rest(self):
        pause(0.7)
        spin(lambda: all(f.done() for f in self.window._image_prefetcher._decoded.values()))

    def handle(self):
        return self.canvas.transform_image_point_to_widget(
            QPointF(*self.canvas.shapes[0].points[0])
        )

    def zoom(self, at):
        self.canvas.zoom_request.emit(120, at)


def drag(peer, start, button):
    """The median frame."""
    anchor = QPointF(peer.canvas.mapToGlobal(start))

    def send(kind, step, cause, held):
        spot = anchor + QPointF(1.5 * step, 0.5 * step)
        event = QMouseEvent(kind, peer.canvas.mapFromGlobal(spot), spot, cause, held, PLAIN)
        QApplication.sendEvent(peer.canvas, event)

    timed(send, QEvent.Type.MouseMove, 0, NONE, NONE)
    timed(send, QEvent.Type.MouseButtonPress, 0, button, button)
    frames = [timed(send, QEvent.Type.MouseMove, step, NONE, button) for step in range(1, 25)]
    timed(send, QEvent.Type.MouseButtonRelease, 24, button, NONE)
    return statistics.median(frames)


def click(peer, offset):
    at = peer.handle() + QPointF(offset, offset)
    events = ((QEvent.Type.MouseButtonPress, LEFT), (QEvent.Type.MouseButtonRelease, NONE))
    return sum(
        timed(QApplication.sendEvent, peer.canvas, QMouseEvent(kind, at, at, LEFT, held, PLAIN))
        for kind, held in events
    )


def launch(kind, folder):
    peer = kind(folder)
    result = {"image": since_launch()}
    if kind is Dermotrace:
        spin(lambda: not peer.document.shown.is_empty)
        result["outline"] = since_launch()
    return result


def launch_again(kind, folder):
    result = launch(kind, folder)
    assert "dermotrace.models.segmenter" not in sys.modules, "the outline waited for the model"
    return result


def opening(peer, folder):
    pause(0.5)
    picture = timed(peer.open_to_picture, folder)
    return {"image": picture, "ready": picture + timed(peer.await_picture)}


def open_study(kind, folder):
    peer = kind(None)
    peer.window.folders.switch_reader("Ann")
    result = opening(peer, folder)
    assert len(peer.document.study.works("Cy")) == 50_000
    return result


def share(kind, folder):
    peer, stalls, hangs = kind(None), Stalls(), Path(os.environ["SHARE_HANGS"])
    result, paced = {}, []

    def work():
        result.update(opening(peer, folder))
        for _ in range(3):
            peer.rest()
            paced.append(timed(peer.next))
        peer.read()
        peer.rest()

    def hang():
        for _ in range(2):
            peer.read()
            pause(0.1)
        spin(lambda: not hangs.exists())

    slow = stalls.during(work)
    hangs.touch()
    with subprocess.Popen(["sh", "-c", 'sleep 2; rm "$SHARE_HANGS"']):  # a thread may not get to
        hung = stalls.during(hang, peer.rest)
    assert kind is Labelme or peer.window.state.saver.saved
    return result | {"paced": statistics.median(paced), "slow": slow, "hung": hung}


def open_folder(kind, folder):
    peer = kind(None)
    pause(0.5)
    return {"open": timed(peer.open, folder)}


def page(kind, folder):
    peer, paced = kind(folder), []
    for _ in range(5):
        peer.rest()
        paced.append(timed(peer.next))
        assert kind is Labelme or not peer.document.shown.is_empty, "the outline was not there"
    for _ in range(4):  # past what either has fetched ahead
        timed(peer.next)
    return {
        "paced": statistics.median(paced),
        "held": statistics.mean(timed(peer.next) for _ in range(9)),
    }


def interact(kind, folder):
    if kind is Labelme:
        width, height = json.loads(os.environ["SIZE"])
        angles = (2 * math.pi * n / 200 for n in range(200))
        points = [
            [width * (0.5 + 0.25 * math.cos(a)), height * (0.5 + 0.25 * math.sin(a))]
            for a in angles
        ]
        image = min(folder.glob("*.jpg"))
        shapes = [{"label": "lesion", "points": points, "shape_type": "polygon"}]
        image.with_suffix(".json").write_text(
            json.dumps({"shapes": shapes, "imagePath": image.name, "imageData": None})
        )
    peer = kind(folder)
    peer.rest()
    result = {"drag": drag(peer, peer.handle(), LEFT)}
    if kind is Dermotrace:
        assert peer.document.done, "the drag changed nothing"
        clicks = []
        for offset in (30, -25, 45):
            peer.rest()
            clicks.append(click(peer, offset))
        result["click"] = statistics.median(clicks)
    peer.rest()
    result["zoom"] = statistics.median(timed(peer.zoom, peer.handle()) for _ in range(8))
    peer.rest()
    return result | {"pan": drag(peer, peer.handle(), MIDDLE)}


def stalls(kind, folder):
    """The longest stall during each kind of background work."""
    from dermotrace.app.gui.dialogs.export import ExportDialog
    from dermotrace.models.tuning.outcome import LEARNING

    peer = kind(folder)
    window, during = peer.window, Stalls().during
    result = {"loading": during(peer.rest)}
    result["inference"] = during(window.finetuning.outline_all, peer.rest)
    for _ in range(20):
        window.decisions.enter()
        peer.await_picture()
    window.commands["export"].trigger()
    peer.rest()
    dialog = window.findChild(ExportDialog)
    dialog.folder.setText(str(folder.with_name("exported")))
    peer.rest()
    result["export"] = during(dialog.start.click, peer.rest)
    assert any(folder.with_name("exported").rglob("*.png")), "nothing was exported"
    window.finetuning.dialog.begin()
    peer.rest()
    job, shares = window.finetuning.job, [0]
    job.advanced.connect(lambda status: shares.append(status.share))
    result["finetune"] = during(
        window.finetuning.dialog.start.click,
        lambda: spin(lambda: shares[-1] > LEARNING + 0.03 or not job.running),
    )
    assert job.running, "the fine-tune did not get as far as learning"
    job.cancel()
    return result


def memory(kind, folder):
    """Resident megabytes, early and late."""
    peer, sizes = kind(folder), {}
    peer.rest()
    for count in range(1, len(peer.window.queue.names)):
        peer.next()
        sizes[count] = (
            int(Path("/proc/self/statm").read_text().split()[1])
            * os.sysconf("SC_PAGE_SIZE")
            / 2**20
        )
    return {"early": sizes[len(sizes) // 5], "late": sizes[len(sizes)]}


def review(kind, folder):
    peer = kind(folder)
    window = peer.window
    peer.rest()

    def show_figures():
        window.show_view("study_view")
        spin(lambda: window.study_view.sections)

    result = {"figures": timed(show_figures)}
    window.show_view("image_view")
    window.queue.arrangement = type(window.queue.arrangement)(sort="Lowest Dice first")
    result["sort"] = timed(window.queue.rearrange)
    return result | {"filter": timed(window.images.filter.setCurrentText, "Accepted")}


if __name__ == "__main__":
    name, scenario, folder = sys.argv[1:]
    print(json.dumps(globals()[scenario](globals()[name.title()], Path(folder))), flush=True)
    os._exit(0)
