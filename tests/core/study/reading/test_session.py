import subprocess
import sys
from dataclasses import replace

import pytest

from dermotrace.core import Proposal, UserError
from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.analysis.sort_filter import UNSURE, Arrangement, arrange, including
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Note, Revision, Rules, Scale, State
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reading import Outdated, ReadingSession, load_image
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take

from making import FIRST, FOURTH, SECOND, SIZE, THIRD, cone, disc, outline_of, put

PROPOSAL = Proposal(cone(), SIZE, "m1")
WHOLE_READING = """
import sys
from pathlib import Path
from dermotrace.core import Outline, read_mask
from dermotrace.core.editing import edits
from dermotrace.core.editing.draft import Draft
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study

folder = Path(sys.argv[1])
ann = ReadingSession(Study.settled(folder, "Ann"))
image = ann.open(ann.study.names[0])
ann.edit(image, "Draw", Draft(Outline.from_mask(read_mask(Path(sys.argv[2])))))
ann.edit(image, "Clear", edits.clear(ann.draft(image)))
ann.undo()
assert ann.accept(image)
ann.save()
bob = ReadingSession(Study.settled(folder, "Bob"))
bob.reviewing = "Ann"
assert bob.accept(bob.open(image.name))
bob.save()
assert not {"PySide6", "torch"} & sys.modules.keys()
"""


def begin(images, reader="Ann", **how):
    """A session whose model has outlined every image."""
    study = Study(images, reader)
    for name in study.names:
        proposal_cache.keep(study, name, PROPOSAL)
    return ReadingSession(study, model="m1", **how)


def draw(session, name, radius):
    session.edit(image := session.open(name), "Draw", Draft(disc(radius=radius)))
    return image


def tiles(session):
    study = session.study
    images = [load_image(study, name, session.model, pixels=False) for name in study.names]
    for image in images:
        session.show(image)
    return images


def test_a_script_drives_a_whole_reading_without_qt(clinic, images):
    mask = clinic / "masks" / "synthetic_01_segmentation.png"
    subprocess.run([sys.executable, "-c", WHOLE_READING, images, mask], check=True)
    session = ReadingSession(study := Study(images, "Ann"))
    history = study.work(FIRST).all(Revision)
    assert [revision.tool for revision in history] == ["Draw", "Clear", "Undo", "Accept"]
    assert [revision.gesture for revision in history] == [True, True, False, False]
    assert outline_of(study, FIRST) == MaskFolder(study).of(FIRST).outline
    assert [item.name for item in session.select(Take.APPROVED)] == [FIRST]


def test_proposals_seen_on_the_contact_sheet_never_become_blind_outlines(images):
    session = begin(images)
    seen = tiles(session)
    session.reads_blind = True
    assert session.decide_in_bulk(seen, State.ACCEPTED) == 0
    assert session.accept(draw(session, FIRST, 50))
    work = session.study.work(FIRST)
    assert (work.blind_acceptance, work.is_independent(work.latest)) == (None, False)
    session.reads_blind = False
    assert session.decide_in_bulk(seen[1:], State.ACCEPTED) == 3
    assert not any(w.is_independent(w.latest) for w in session.study.works().values())


def test_what_was_shown_is_remembered_after_a_restart(images):
    session = begin(images)
    session.open(FIRST)
    session.reads_blind = True
    session.mark_shown(session.open(SECOND).identity, reference=True)
    session.open(THIRD)
    session.save()
    again = begin(images, blind=True)
    for name in (FIRST, SECOND, THIRD):
        again.accept(draw(again, name, 50))
    works = [again.study.work(name) for name in (FIRST, SECOND, THIRD)]
    assert [bool(work.blind_acceptance) for work in works] == [False, False, True]
    assert [work.is_independent(work.latest) for work in works] == [False, False, True]


def test_what_was_shown_is_remembered_though_the_share_never_took_it(images):
    session = begin(images)
    session.accept(draw(session, THIRD, 50))
    session.save()
    session.open(FIRST)
    session.keep_safe()
    retry_unsaved()
    again = begin(images, blind=True)
    for name in (FIRST, SECOND):
        again.accept(draw(again, name, 50))
    assert [bool(again.study.work(n).blind_acceptance) for n in (FIRST, SECOND)] == [False, True]


def test_the_blind_rule_hides_scores_colleagues_and_filters_until_acceptance(images):
    for reader in ("Bob", "Cy"):
        for name in (FIRST, SECOND):
            put(Study(images, reader), name, disc())
    session = begin(images)
    session.reference = MaskFolder(session.study)
    stats = {r.name: replace(r, confidence=0.1) for r in Scorer(session).of_all([FIRST, SECOND])}
    session.set_rules(Rules(blind=True))
    session.accept(draw(session, SECOND, 50))
    rows = Scorer(session).of_all([FIRST, SECOND])
    assert [(bool(r.model_scores), any(p.second == "Bob" for p in r.pairs)) for r in rows] == [
        (False, False),
        (True, True),
    ]
    assert [item.name for item in session.select(Take.MAJORITY)] == [SECOND]
    assert [item.name for item in session.select(reader="Bob")] == [SECOND]
    assert (session.colleagues_on(FIRST), session.hides(FIRST)) == ({}, True)
    assert arrange(session, Arrangement(filter=UNSURE), stats) == [SECOND]


def test_undo_takes_back_a_verdict_and_not_an_edit_on_another_image(images):
    for name in (FIRST, SECOND):
        put(Study(images, "Bob"), name, disc())
    session = begin(images)
    session.reviewing = "Bob"
    draw(session, FIRST, 70)
    second = session.open(SECOND)
    session.send_back(second, "Too tight")
    session.accept(second)
    assert session.own_verdict(SECOND).approved
    assert session.undo().names == [SECOND]
    assert session.own_verdict(SECOND).note == "Too tight"
    session.undo()
    session.save()
    assert ReadingSession(Study(images, "Bob")).verdicts_on(SECOND) == {}
    assert outline_of(session.study, FIRST) == disc(radius=70)
    session.redo()
    assert session.own_verdict(SECOND).note == "Too tight"


def test_undo_of_an_accepted_correction_also_withdraws_its_verdict(images):
    put(Study(images, "Bob"), FIRST, disc())
    session = begin(images)
    session.reviewing = "Bob"
    session.accept(draw(session, FIRST, 70))
    assert session.own_verdict(FIRST).approved is False
    session.undo()
    assert (session.own_verdict(FIRST), session.study.state(FIRST)) == (None, State.EDITED)


def test_undo_covers_scales_notes_and_rules(images):
    bob = Study(images, "Bob")
    bob.record(bob.identify(SECOND), Scale(spacing=(0.2, 0.2), source="ruler"))
    bob.save()
    session = begin(images)
    study, scale = session.study, Scale(spacing=(0.1, 0.1), source="ruler")
    draw(session, FOURTH, 70)
    session.add("Scale", [(study.identify(name), scale) for name in (FIRST, SECOND)])
    for text in ("fa", "fades"):
        session.write_note(study.identify(THIRD), text)
    session.set_rules(Rules(blind=True))

    def facts():
        scales = [study.scale(name)[0] for name in (FIRST, SECOND)]
        return scales, study.work(THIRD).last(Note).text, study.rules.blind

    assert [session.undo().label for _ in range(3)] == ["Study rules", "Note", "Scale"]
    assert facts() == ([None, (0.2, 0.2)], "", False)
    assert outline_of(study, FOURTH) == disc(radius=70)
    while session.redo():
        pass
    assert facts() == ([(0.1, 0.1)] * 2, "fades", True)


def test_the_image_of_an_undo_is_listed_although_the_search_left_it_out(images):
    session = begin(images)
    draw(session, SECOND, 70)
    listed = arrange(session, Arrangement(search="03"), {})
    assert including(listed, session.done[-1].names, session.study.names) == [SECOND, THIRD]


def test_enter_in_a_second_window_is_refused_once_it_knows_of_the_correction(images):
    first, second = begin(images), begin(images)
    stale = second.open(FIRST)
    draw(first, FIRST, 70)
    first.save()
    second.study.refresh()
    with pytest.raises(Outdated):
        second.accept(stale)
    assert outline_of(second.study, FIRST) == disc(radius=70)


@pytest.mark.parametrize(("redrawn", "radius"), [(False, 70), (True, 40)])
def test_a_second_window_that_did_not_know_says_so_and_buries_no_correction(
    images, redrawn, radius
):
    first, second = begin(images), begin(images)
    stale = second.open(FIRST)
    draw(first, FIRST, 70)
    first.save()
    if redrawn:
        second.edit(stale, "Draw", Draft(disc(radius=40)))
    second.toggle(stale, State.FLAGGED)
    second.accept(stale)
    second.save()
    second.study.refresh()
    assert outline_of(second.study, FIRST) != disc(radius=70)
    messages = second.reconcile()
    second.save()
    assert (len(messages), second.study.conflicts) == ((0, [FIRST]) if redrawn else (1, []))
    assert outline_of(Study(images, "Ann"), FIRST) == disc(radius=radius)
    assert second.reconcile() == []


def test_undo_never_takes_back_what_another_window_did_since(images):
    first = begin(images)
    draw(first, FIRST, 70)
    first.save()
    draw(second := begin(images), FIRST, 40)
    second.save()
    first.study.refresh()
    with pytest.raises(Outdated):
        first.undo()
    assert outline_of(first.study, FIRST) == disc(radius=40)


def test_an_outline_of_another_size_than_the_image_is_refused(images):
    session = ReadingSession(Study(images, "Ann"))
    image, draft = session.open(FIRST), Draft(disc(size=(800, 600)))
    with pytest.raises(UserError, match="is 800×600 pixels, but the image is 400×300"):
        session.edit(image, "Draw", draft)
    with pytest.raises(UserError, match="800×600"):
        session.mark(image, "Draw", "streaks", draft)
    assert session.study.state(FIRST) == State.NEW
