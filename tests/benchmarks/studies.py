"""The rows of `speed.py` on a study with three readers, and on what else a script may call.

Each function yields the arguments of its `row`.
"""

import shutil

import cv2
import numpy as np

from dermotrace.core import Proposal, align, find_ruler, read_image
from dermotrace.core.analysis.report import make_report
from dermotrace.core.batch import THREADS
from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.revising import revise
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.models import Segmenter, segment_files

READERS = ("Ann", "Bo", "Cy")
ACCEPTED = Revision(tool="Accept", state=State.ACCEPTED, draft="")


def read_by_three(folder, first, *, from_proposals):
    """Every outline is another: the `first` proposal, bent at random for the image and reader."""
    random = np.random.default_rng(0)

    def bent(proposal):
        noise = random.normal(0, 1.5, (9, 12)).astype(np.float32)
        noise = cv2.resize(noise, proposal.logits.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return Proposal(proposal.logits + noise, proposal.size, proposal.model)

    studies = [Study(folder, reader) for reader in READERS]
    for name in studies[0].names:
        identity, proposal = studies[0].identify(name), bent(first)
        for study in studies:
            drawn = Draft(bent(proposal).outline)
            revise(study, identity, ACCEPTED, drawn, proposal if from_proposals else None)
    for study in studies:
        study.save()
        study.index.flush()


def reports(timed, folder):
    """Opening the study is timed too. Loading the model is not, on either side."""
    segmenter, count = Segmenter.load(device="cpu"), len(paths := list(folder.iterdir()))
    first = segmenter.propose_file(paths[0])
    theirs = timed(lambda: segment_files.segment(segmenter, folder, folder.with_name("proposed")))

    def report():
        session = ReadingSession(Study.settled(folder, READERS[0]), model=segmenter.hash)
        page = folder.with_name("report.html")
        with segment_files.one_thread_each(count):
            assert not make_report(session, lambda: segmenter, {}, page, threads=THREADS)

    for from_proposals, what in (
        (True, "A first report, three readers, per 1 MP image"),
        (False, "The same, when the model has still to outline every image"),
    ):
        shutil.rmtree(folder / "dermotrace-review", ignore_errors=True)
        read_by_three(folder, first, from_proposals=from_proposals)
        yield what, timed(report) / count, "`segment`", theirs / count
    yield "A later report, per image", timed(report) / count
    study = Study(folder, READERS[0])
    for take in (Take.MAJORITY, Take.STAPLE):
        chosen, target = select(study, take), folder.with_name(take.value)
        time = timed(lambda c=chosen, t=target: export(study, c, t, "png"))
        yield f"Export the {take} of three, per 1 MP image", time / count


def imports(timed, study, forms):
    """Of what was exported in these formats beside the study's folder."""
    for form in forms:
        own, source = Study(study.folder, f"Reader of {form}"), study.folder.with_name(form)
        time = timed(lambda o=own, s=source: import_outlines(o, s))
        assert len(own.works()) == len(own.names)
        yield f"Import {form}, per 12 MP image", time / len(own.names)


def clinic(timed, photo):
    pixels = read_image(photo).pixels
    turned = np.ascontiguousarray(np.rot90(pixels[200:-200, 300:-300]))
    yield "`find_ruler`, 12 MP", timed(lambda: find_ruler(pixels), 3)
    yield "`align`, two of 12 MP", timed(lambda: align(pixels, turned), 3)
