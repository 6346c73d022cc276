"""Makes written.tar.xz. Run it with commit 8fcb1af installed, whose module names it uses.

The models' weights are a short repeating pattern, so that they pack into a few kilobytes.
"""

import json
import os
import shutil
import tarfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import shapely
import torch

from dermotrace.core import Outline, Proposal, UserError, read_image
from dermotrace.core.draft import Draft
from dermotrace.core.exporting import export
from dermotrace.core.formats import Format
from dermotrace.core.records import Confirmation, Lesson, Note, Revision, Rules, Scale, Verdict
from dermotrace.core.revising import revise
from dermotrace.core.scales import copy_scale
from dermotrace.core.selection import select
from dermotrace.core.settings import change_settings, remember_folder
from dermotrace.core.study import Study
from dermotrace.core.synthetic import write_demo
from dermotrace.models import library
from dermotrace.models.model import Model

TOP, SIZE = Path("/tmp/released"), (200, 150)
FIRST, SECOND, THIRD = (f"synthetic_0{n}.jpg" for n in (1, 2, 3))


def put(study, name, radius, state="accepted", proposal=None):
    outline = Outline.empty(SIZE).with_shape(shapely.Point(100, 75).buffer(radius, quad_segs=64))
    revision = Revision(tool="Brush", state=state, draft="", saw_proposal=bool(proposal))
    return revise(study, study.identify(name), revision, Draft(outline), proposal)


def make_models():
    model = Model.load(library.find("msfnet").path)
    for name, weight in model.network.state_dict().items():
        pattern = (torch.arange(weight.numel()) % 7 - 3).reshape(weight.shape) / 3
        if weight.ndim > 1:
            weight.copy_(pattern / weight[0].numel() ** 0.5)
        else:
            weight.fill_(name.endswith(("weight", "running_var")))
    model.card = replace(model.card, size=(64, 64), flips=False, zoom=False)
    added = library.take_in(model.to_bytes(), library.ADDED, "colleague")
    scores = {"dice_before": 0.8, "dice_after": 0.9}
    model.card = replace(model.card, parent=added.hash, outlines=21, margin=0.1, scores=scores)
    tuned = library.use(library.take_in(model.to_bytes(), library.TUNED, "tuned-1").name)
    with torch.no_grad():
        logits = Model.load(tuned.path).network(
            torch.linspace(0, 1, 3 * 64 * 64).reshape(1, 3, 64, 64)
        )
    facts = {"hash": tuned.hash, "logits": logits.flatten()[::401].tolist()}
    (TOP / "expected.json").write_text(json.dumps(facts))
    return tuned.hash


def make_study(folder, model):
    ann = Study(folder, "Ann")
    logits = read_image(folder / FIRST).pixels[::2, ::2, 0].astype("float32") * 0 - 1
    logits[20:50, 30:70] = 1
    put(ann, FIRST, 30, "edited", Proposal(logits, SIZE, model))
    accepted = put(ann, FIRST, 40).latest
    put(ann, SECOND, 20)
    put(ann, THIRD, 10, "excluded")
    for record in (
        Note(text="Łódź, left arm"),
        Scale(spacing=(0.05, 0.05), source="ruler"),
        Lesson(held_out=True, model=model),
        Confirmation(draft=accepted.draft),
    ):
        ann.record(ann.identify(FIRST), record)
    copy_scale(ann, FIRST, [SECOND])
    ann.set_rules(Rules(blind=True))
    ann.save()
    ann.back_up()
    export(ann, select(ann), TOP / "exported", Format.PNG)
    bob = Study(folder, "Bob")
    bob.record(bob.identify(FIRST), Verdict(revision=accepted.uid, approved=True))
    put(bob, FIRST, 45)
    bob.save()
    put(ann, SECOND, 25)  # this save fails, and waits in the user's own folder
    away = ann.review_folder.rename(TOP / "away")
    with suppress(UserError):
        ann.save()
    away.rename(ann.review_folder)


if __name__ == "__main__":
    os.environ["DERMOTRACE_HOME"] = str(TOP / "home")
    write_demo(TOP / "clinic", count=3, size=SIZE)
    shutil.copytree(TOP / "clinic" / "images", TOP / "read-only")
    make_study(TOP / "clinic" / "images", make_models())
    remember_folder(TOP / "read-only", review=str(TOP / "kept"))
    put(elsewhere := Study(TOP / "read-only", "Ann"), FIRST, 15)
    elsewhere.save()
    masks = str(TOP / "clinic" / "masks")
    remember_folder(TOP / "clinic" / "images", reference=["folder", masks], blind={"Ann": True})
    remember_folder(TOP / "clinic" / "images", places={"Ann": SECOND})
    change_settings(reader="Ann", appearance="Dark", taught=True)
    with tarfile.open(Path(__file__).with_name("written.tar.xz"), "w:xz") as archive:
        archive.add(TOP, ".")
    shutil.rmtree(TOP)
