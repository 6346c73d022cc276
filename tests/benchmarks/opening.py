"""The window on a folder opened before, on a large study and on a slow share.

speed.py runs these. Each takes its `Bench`, and yields the arguments of its rows.
"""

import secrets
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import shapely

from dermotrace.core import Outline
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Sighting
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study


def reopening(bench):
    folder, home = bench.folder(12, 20), {"DERMOTRACE_HOME": tempfile.mkdtemp(dir=bench.scratch)}
    bench.window("launch", folder, peer=False, environment=home)
    ours = bench.window("launch_again", folder, peer=False, repeats=3, environment=home)[0]
    yield "Launch to first outline, in a folder opened before", ours["outline"]


def accept_all(folder, reader):
    """One acceptance is made as a reader makes it, and its records are copied to each image."""
    session = ReadingSession(study := Study(folder, reader))
    image = session.open(study.names[0])
    disc = Outline.empty(image.identity.header.size).with_shape(shapely.Point(500, 400).buffer(200))
    session.edit(image, "Draw", Draft(disc))
    session.accept(image)
    session.save()
    work = study.work(image.name)
    copies = [
        replace(record, uid=secrets.token_hex(10), image=f"{number:020d}", **own)
        for number, name in enumerate(study.names[1:])
        for record in (work.sighting, work.latest)
        for own in [{"path": name} if isinstance(record, Sighting) else {"follows": ()}]
    ]
    work.journal.store.append({}, copies, {})


def large(bench):
    folder = bench.folder(1, 50_000)
    for reader in ("Ann", "Bob", "Cy"):
        accept_all(folder, reader)
    ours = bench.window("open_study", folder, peer=False)[0]
    what = "Open 50,000 images that three readers have each accepted"
    yield f"{what}: first image", ours["image"]
    yield f"{what}: ready to edit", ours["ready"]


def share(bench):
    """It needs Linux and a C compiler."""
    library = bench.scratch / "slow_share.so"
    source = Path(__file__).with_name("slow_share.c")
    subprocess.run(["cc", "-w", "-shared", "-fPIC", source, "-o", library], check=True)
    folder = bench.folder(12, 20)
    slow = {
        "LD_PRELOAD": str(library),
        "SHARE": str(folder.parent),
        "SHARE_HANGS": str(bench.scratch / "hangs"),
    }
    ours, theirs = bench.window("share", folder, environment=slow)
    for key, what in {
        "image": "Slow share: open 20 files, to the first image",
        "ready": "Slow share: open 20 files, ready to edit",
        "paced": "Slow share: next image at reading pace, 12 MP",
        "slow": "Slow share: longest stall of the window",
        "hung": "Share that hangs for 2 s: longest stall of the window",
    }.items():
        yield what, ours[key], "labelme", theirs.get(key)
