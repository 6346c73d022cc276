import pytest

from dermotrace.core import Proposal
from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Proposed, Rules, State
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import OtherReader
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, SIZE, THIRD, cone, disc, put

RADII = {FIRST: 50, SECOND: 60, THIRD: 55, FOURTH: 64}


def sitting(folder, reader="Ann", model="m"):
    """A session in which the model has proposed a disc on each image."""
    session = ReadingSession.resume(study := Study(folder, reader))
    session.model = model
    for name, radius in RADII.items():
        proposal_cache.keep(study, name, Proposal(3 * cone(radius=radius), SIZE, model))
    return session


def correct(session, *names):
    for name in names:
        session.edit(image := session.open(name), "Draw", Draft(disc(radius=0.8 * RADII[name])))
        session.accept(image)
    session.save()


def ratio(session, image):
    return session.draft(image).outline.radius / RADII[image.name]


def test_the_very_next_proposal_follows_but_one_that_was_worked_on_stays(images):
    session = sitting(images)
    ahead, flagged = session.open(THIRD), session.open(FOURTH)
    session.toggle(flagged, State.FLAGGED)
    correct(session, FIRST, SECOND)
    assert ratio(session, ahead) == pytest.approx(0.8, abs=0.03)
    assert ratio(session, flagged) == pytest.approx(1, abs=0.01)


def test_it_belongs_to_a_reader_and_a_model_and_follows_them_to_the_next_folder(images, clinic):
    correct(sitting(images), FIRST, SECOND)
    other = clinic / "other"
    other.mkdir()
    for name in RADII:
        (other / name).write_bytes((images / name).read_bytes())
    sessions = sitting(other), sitting(other, "Bob"), sitting(other, model="another")
    ratios = [ratio(session, session.open(THIRD)) for session in sessions]
    assert ratios == pytest.approx([0.8, 1, 1], abs=0.03)


def test_undoing_an_acceptance_takes_its_lesson_back(images):
    correct(session := sitting(images), FIRST)
    assert session.style.direction == -1
    session.undo()
    assert session.style.direction == 0
    session.redo()
    assert session.style.direction == -1


def test_it_is_off_under_a_fixed_model_and_stays_off_once_turned_off(images):
    correct(session := sitting(images), FIRST, SECOND)
    learnt = session.style
    session.set_rules(Rules(model="m"))
    assert ratio(session, session.open(FOURTH)) == pytest.approx(1, abs=0.01)
    correct(session, THIRD)
    session.set_rules(Rules())
    assert session.style == learnt
    session.styles.enabled = False
    session.save()
    assert sitting(images).style.direction == 0


def test_the_stored_proposal_is_what_was_seen_and_the_models_own_is_kept_apart(images):
    correct(session := sitting(images), FIRST, SECOND)
    seen = session.draft(image := session.open(THIRD)).outline
    session.accept(image)
    session.save()
    work = Study(images, "Ann").work(THIRD)
    assert work.draft(work.last(Proposed)).outline == seen
    assert work.is_unchanged(work.latest)
    assert work.draft(work.plain_proposal).outline.radius == pytest.approx(55, abs=0.5)

    put(Study(images, "Bob"), THIRD, disc(radius=44))
    study = Study(images, "Ann")
    row = Scorer(ReadingSession(study, OtherReader(study, "Bob"), model="m")).of(THIRD)
    assert row.model_scores.dice == pytest.approx(2 * 44**2 / (44**2 + 55**2), abs=0.01)
    assert row.styled_scores.dice > 0.96


def test_a_damaged_style_file_only_costs_the_style(images, home):
    correct(sitting(images), FIRST)
    (saved,) = (home / "styles").iterdir()
    saved.write_bytes(saved.read_bytes()[:200])
    correct(session := sitting(images), SECOND)
    assert len(session.style.examples) == len(sitting(images).style.examples) == 1
