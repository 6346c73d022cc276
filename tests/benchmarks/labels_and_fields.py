"""A frame with 10 labels of 200 patches each at 30 MP, and importing a table of 100,000 rows.

    python tests/benchmarks/labels_and_fields.py frames|table

It prints CPU time: the window's thread for frames, and the process for the table.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.study import fields
from dermotrace.core.study.labels import new_labels
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study

SIZE, LABELS, PATCHES, ROWS = (6720, 4480), 10, 200, 100_000


def patches(random):
    """Wavy blobs of 64 vertices, 60 to 140 pixels across, all over the picture."""
    turn, blobs = np.linspace(0, 2 * np.pi, 64, endpoint=False), []
    for x, y in np.ndindex(20, PATCHES // 20):
        centre = (np.add((x, y), random.uniform(0.3, 0.7, 2))) * SIZE / (20, PATCHES // 20)
        radius = random.uniform(30, 70) * (1 + 0.2 * np.sin(3 * turn + random.uniform(0, 6)))
        blobs.append(shapely.Polygon(centre + (radius * [np.cos(turn), np.sin(turn)]).T))
    return Outline.empty(SIZE).with_shape(shapely.MultiPolygon(blobs))


def frames(folder):
    from PySide6.QtCore import QPointF
    from PySide6.QtWidgets import QApplication

    from dermotrace.app.gui import launch
    from dermotrace.app.gui.common import theme

    Image.new("RGB", SIZE, "tan").save(folder / "large.jpg")
    session, random = ReadingSession(Study(folder, "Ann")), np.random.default_rng(0)
    labels, image = new_labels([], map(str, range(LABELS))), session.open("large.jpg")
    session.set_labels("Add", labels)
    lesion = Outline.empty(SIZE).with_shape(shapely.Point(3360, 2240).buffer(2000, 100))
    session.edit(image, "Draw", Draft(lesion))
    for label in labels:
        session.mark(image, "Draw", label.key, Draft(patches(random)))
    session.save()

    theme.apply_theme(QApplication([]))
    window = launch.start(folder, "Ann")
    window.showNormal()
    window.resize(1600, 1000)
    canvas = window.canvas

    def measure(name, step):
        while window.workers.busy or not window.document.draft:
            QApplication.processEvents()
            time.sleep(0.01)
        times = []
        for number in range(100):
            start = time.thread_time()
            step(number)
            QApplication.processEvents()
            times.append(1000 * (time.thread_time() - start))
        print(f"{name}: median {statistics.median(times):.1f} ms, 95% {sorted(times)[94]:.1f} ms")

    measure("Pointing, with the lesion active", lambda _: canvas.update())
    window.document.activate(labels[0].key)
    measure("Pointing, with a label active", lambda _: canvas.update())
    measure("Panning", lambda number: canvas.pan(QPointF(number % 2 * 6 - 3, 0)))
    measure("Zooming", lambda number: canvas.zoom(1.1 if number % 50 < 25 else 1 / 1.1))
    window.close()


def table(folder):
    (images := folder / "images").mkdir()
    lines = ["image;patient;lesion;date;diagnosis;age;size;site"]
    for n in range(ROWS):
        (image := images / f"IMG_{n:06d}.jpg").touch()
        os.utime(image, ns=(0, 1_700_000_000 * 10**9 + n * 7_654_321_987))
        day = f"{1 + n % 28:02d}.{1 + n % 11:02d}.{2015 + n % 9}"
        lines.append(f"IMG_{n:06d};{n // 5:06d};L{n // 2};{day};d{n % 7};{n % 90};{n % 17},5;back")
    (path := folder / "table.csv").write_text("\n".join(lines))
    opening = time.process_time()
    session = ReadingSession(study := Study.settled(images, "Ann"))
    start = time.process_time()
    session.perform(fields.import_table(study, fields.read_table(path, images, study.names)))
    session.save()
    assert len(fields.fields_of(study).columns["date"]) == ROWS
    print(f"Opening {ROWS:,} images: {start - opening:.1f} s")
    print(f"Reading, matching, saving and showing their rows: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as home:
        os.environ["DERMOTRACE_HOME"] = home
        {"frames": frames, "table": table}[sys.argv[1]](Path(scratch))
