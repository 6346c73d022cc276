"""Two readers work on two computers, whose folders a sync service keeps alike, badly."""

import os
import random
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from dermotrace.core import Outline, UserError, read_image, read_mask
from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.storage.records import Revision, Scale, State
from dermotrace.core.storage.store import Store, blob_name
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.turning import find_rotated, turn_work

READERS = ("Ann", "Bob")
REVIEW = "dermotrace-review"
ONE_TIME = (10**18, 10**18)
SEEDS = int(os.environ.get("DERMOTRACE_EXAMPLES", 40)) // 10


def draw_picture(path, number):
    """BMP files of one length and time. Each has a black square in a place of its own."""
    pixels = np.random.default_rng(number).integers(100, 256, (24, 48, 3), np.uint8)
    pixels[2:8, 3 + 7 * number : 9 + 7 * number] = 0
    Image.fromarray(pixels).save(path)
    os.utime(path, ns=ONE_TIME)


def square_in(path):
    return read_image(path).pixels.max(2) == 0


@dataclass
class Computer:
    home: Path
    folder: Path
    skew: float = 0.0
    studies: dict = field(default_factory=dict)
    away: Path | None = None


class World:
    def __init__(self, top, monkeypatch, seed):
        self.top, self.monkeypatch, self.random = top, monkeypatch, random.Random(seed)
        self.computers = [Computer(top / n / "home", top / n / "clinic") for n in "AB"]
        self.gestures, self.step, self.now = set(), 0, 1.8e9
        for computer in self.computers:
            computer.folder.mkdir(parents=True)
            for number in range(4):
                draw_picture(computer.folder / f"{number}.bmp", number)
            self.reopen(self.sit_at(computer))

    def sit_at(self, computer):
        self.monkeypatch.setenv("DERMOTRACE_HOME", str(computer.home))
        return computer

    def act(self):
        self.step += 1
        actions = [self.edit] * 6 + [self.measure, self.skew, self.sync, self.sync, self.reopen]
        actions += [self.drop_share, self.rename_folder, self.rename_file, self.swap, self.rotate]
        actions += [self.turn, self.turn, self.export, self.export, self.put_back_an_old_store]
        self.random.choice(actions)(self.sit_at(self.random.choice(self.computers)))

    def anyone(self, computer):
        study = computer.studies[self.random.choice(READERS)]
        with suppress(UserError):
            study.refresh()
            study.settle()
        return study

    def add(self, computer, study, identity, record, blobs=()):
        self.now += 1
        work = study.record(identity, replace(record, at=self.now + computer.skew), blobs)
        self.gestures.add((study.reader, record.uid))
        return work

    def edit(self, computer):
        """Outline the square, but for a nick too small to show in a mask."""
        self.restore_share(computer)
        study = self.anyone(computer)
        identity = study.look(name := self.random.choice(study.names))
        study.settle()
        square = Outline.from_mask(square_in(study.folder / name))
        nick = shapely.Point(square.shape.bounds[:2]).buffer(self.random.uniform(0.1, 0.4))
        blob = Draft(square.with_shape(square.shape - nick)).to_bytes()
        if self.random.random() < 0.3:
            self.drop_share(computer)
        revision = Revision(tool="Brush", state=State.ACCEPTED, draft=blob_name(blob))
        work = self.add(computer, study, identity, revision, [blob])
        assert work.latest.uid == revision.uid
        study.cache.put("thumbnail", b"pixels")
        study.index.flush()
        try:
            study.save()
        except NotSaved as error:
            assert error.kept
            assert not any(computer.folder.iterdir())
            if self.random.random() < 0.5:  # the program is closed before the share is back
                self.reopen(computer)

    def measure(self, computer):
        self.restore_share(computer)
        study = self.anyone(computer)
        name, spacing = self.random.choice(study.names), (self.step / 100,) * 2
        self.add(computer, study, study.look(name), Scale(spacing=spacing, source="ruler"))
        study.save()
        assert study.scale(name) == (spacing, "ruler")

    def skew(self, computer):
        computer.skew = self.random.choice([-86400, -3600, 0, 3600, 86400])

    def drop_share(self, computer):
        if not computer.away:
            computer.away = computer.folder.rename(self.top / f".server-{self.step}")
            computer.folder.mkdir()

    def restore_share(self, computer):
        if computer.away:
            computer.folder.rmdir()  # fails if anything was written into the mount point
            computer.away.rename(computer.folder)
            computer.away = None

    def reopen(self, computer):
        self.restore_share(computer)
        if self.random.random() < 0.5:
            retry_unsaved()
        computer.studies = {reader: Study.settled(computer.folder, reader) for reader in READERS}
        for study in computer.studies.values():
            study.save()
            study.back_up()

    def rename_folder(self, computer):
        self.restore_share(computer)
        computer.folder = computer.folder.rename(computer.folder.with_name(f"clinic {self.step}"))

    def everywhere(self, change):
        """Change two of the images, as the sync service then does on the other computer."""
        for computer in self.computers:
            self.restore_share(computer)
        names = self.random.sample(sorted(p.name for p in computer.folder.glob("*.bmp")), 2)
        for computer in self.computers:
            change(*(computer.folder / name for name in names))

    def rename_file(self, _):
        self.everywhere(lambda path, _: path.rename(path.with_name(f"renamed {self.step}.bmp")))

    def swap(self, _):
        def swap(a, b):
            spare = a.rename(a.with_suffix(".spare"))
            b.rename(a)
            spare.rename(b)

        self.everywhere(swap)

    def rotate(self, _):
        way = self.random.choice(list(Image.Transpose))

        def rotate(path, _):
            Image.fromarray(read_image(path).pixels).transpose(way).save(path)
            os.utime(path, ns=ONE_TIME)

        self.everywhere(rotate)

    def turn(self, computer):
        self.restore_share(computer)
        study = self.anyone(computer)
        for rotated in find_rotated(study):
            if rotated.work.journal.is_own:
                turn_work(study, rotated)
        study.save()

    def sync(self, _=None):
        """The longer file wins. The other is kept as a conflicted copy."""
        for computer in self.computers:
            self.restore_share(computer)
        reviews = [computer.folder / REVIEW for computer in self.computers]
        for ours, theirs in (reviews, reviews[::-1]):
            for path in sorted([*ours.glob("reader-*.sqlite"), *ours.glob("*.id")]):
                self.carry(path, theirs / path.name)

    def carry(self, source, target):
        if target.exists() and target.read_bytes() != source.read_bytes():
            if count_rows(target) >= count_rows(source):
                return
            target.rename(target.with_stem(f"{target.stem} (conflicted copy {self.step})"))
        shutil.copy2(source, target)

    def put_back_an_old_store(self, computer):
        """The service swaps a store for the other computer's older version, as a conflict."""
        self.restore_share(computer)
        other = self.computers[computer is self.computers[0]]
        self.restore_share(other)
        for path in sorted((computer.folder / REVIEW).glob("reader-*-????????.sqlite")):
            if (older := other.folder / REVIEW / path.name).exists():
                path.rename(path.with_stem(f"{path.stem} (conflicted copy {self.step})"))
                shutil.copy2(older, path)
        for study in computer.studies.values():
            study.refresh()
        for copy in (computer.folder / REVIEW).glob("*conflicted*"):
            copy.unlink()

    def export(self, computer):
        """With no refresh first, so the study may be behind the files."""
        self.restore_share(computer)
        study, out = computer.studies[self.random.choice(READERS)], self.top / f"out {self.step}"
        self.step += 1
        if chosen := select(study):
            export(study, chosen, out, Format.PNG)
        for mask in out.glob("*.png"):
            image = computer.folder / mask.name.replace("_segmentation.png", ".bmp")
            assert np.array_equal(read_mask(mask), square_in(image))
        return len(list(out.glob("*.png")))

    def opened_afresh(self, computer):
        """What each reader finds: the state of each image, and every record."""
        self.reopen(self.sit_at(computer))
        shown, found = {}, set()
        for reader, study in computer.studies.items():
            for name, work in study.works().items():
                shown[reader, name] = work.latest, study.scale(name)
            for work in [*study.works().values(), *study.unplaced]:
                found |= {(work.journal.reader, record.uid) for record in work.in_order()}
                assert all(
                    work.draft(revision).outline.shape.area for revision in work.all(Revision)
                )
        return shown, found


def count_rows(path):
    return len(Store(path).read().records)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_gesture_is_lost_and_no_outline_leaves_its_picture(tmp_path, monkeypatch, seed):
    world = World(tmp_path, monkeypatch, seed)
    for _ in range(60):
        world.act()
    for computer in world.computers:
        world.reopen(world.sit_at(computer))
        assert not list(computer.home.glob("unsaved/*"))
    world.sync()
    (shown, found), (shown_there, found_there) = map(world.opened_afresh, world.computers)
    assert world.gestures <= found == found_there
    assert shown == shown_there
    assert sum(world.export(world.sit_at(c)) for c in world.computers * 2)
