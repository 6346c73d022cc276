import pytest

from dermotrace.core import Outline, Proposal, read_mask
from dermotrace.core.analysis.findings.conduct import rules_section
from dermotrace.core.analysis.sort_filter import sent_back
from dermotrace.core.csv_files import read_csv
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Lesson, Rules, State
from dermotrace.core.study.final import final_of
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.reading.rules import OthersRules, rules_owner
from dermotrace.core.study.reference import FinalOutlines, MaskFolder
from dermotrace.core.study.repeats import repeat_of
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.core.study.team.settling import find_candidates, settle
from dermotrace.core.study.worklists import worklists_of
from dermotrace.models.tuning.accepted import gather
from dermotrace.models.tuning.outcome import Outcome, Request, Role, conclude

from making import FIRST, FOURTH, SECOND, SIZE, THIRD, cone, disc, put


@pytest.fixture
def cy(images):
    """The adjudicator, reviewing Bob. Ann and Bob agree only on the fourth image."""
    for reader, radii in (("Ann", (60, 60, 60, 60)), ("Bob", (30, 40, 50, 58))):
        study = Study(images, reader)
        for name, radius in zip(study.names, radii, strict=True):
            put(study, name, disc(radius=radius), blind=True)
    session = ReadingSession(Study(images, "Cy"))
    session.reviewing = "Bob"
    return session


def radii(session):
    return {item.name: round(item.outline().radius) for item in session.select(Take.FINAL)}


def adjudicate(cy):
    cy.edit(image := cy.open(FIRST), "Draw", Draft(disc(radius=70)))
    cy.accept(image)
    cy.accept(cy.open(SECOND))
    cy.send_back(cy.open(THIRD), "Too tight")
    settle(cy, find_candidates(cy.study, []), 0.8)
    cy.save()


def test_until_the_study_is_closed_a_reader_learns_only_of_what_is_sent_back(cy, images):
    adjudicate(cy)
    cy.set_rules(Rules(blind=True, until_closed=True))
    cy.save()
    bob = ReadingSession(Study(images, "Bob"))
    assert [name for name in bob.names if bob.verdicts_on(name)] == [THIRD]
    assert bob.select(Take.APPROVED) == bob.select(Take.FINAL) == []
    for name, is_blind in ((SECOND, True), (THIRD, False), (repeat_of(THIRD), False)):
        bob.edit(bob.open(name), "Draw", Draft(disc()))
        assert bob.study.work(name).latest.blind == is_blind
    cy.set_rules(Rules(blind=True, until_closed=True, closed=True))
    cy.save()
    assert ReadingSession(Study(images, "Bob")).verdicts_on(FIRST)["Cy"].corrected


def test_each_image_has_one_final_outline_with_its_source(cy, images, run, tmp_path):
    adjudicate(cy)
    assert radii(cy) == {FIRST: 70, SECOND: 40, FOURTH: 59}
    bob = ReadingSession(Study(images, "Bob"))
    assert [name for name in bob.names if sent_back(bob, name)] == [THIRD]
    assert FinalOutlines(bob.study).of(FOURTH).outline.radius == pytest.approx(59, abs=0.2)
    out = tmp_path / "out"
    assert run("export", images, "-o", out, "--take", "final")[0] == 0
    rows = read_csv(next(out.glob("*.csv")))
    assert [(row["reader"], row["source"], row["adjudicator"]) for row in rows] == [
        ("Cy", "corrected", "Cy"),
        ("Bob", "approved", "Cy"),
        ("Ann; Bob", "consensus", "Cy"),
    ]
    mask = read_mask(sorted(out.glob("*.png"))[1])
    assert (mask == disc(radius=40).to_mask()).all()
    cy.undo()
    assert FOURTH not in radii(cy)


def test_sending_back_a_later_outline_or_a_correction_leaves_no_stale_final_one(cy, images):
    adjudicate(cy)
    put(Study(images, "Bob"), SECOND, disc(radius=20))
    dee = ReadingSession(Study(images, "Dee"))
    for dee.reviewing, name in (("Bob", SECOND), ("Cy", FIRST)):
        dee.send_back(dee.open(name), "Look again")
    assert radii(dee) == {FOURTH: 59}
    dee.undo()
    assert radii(dee) == {FIRST: 70, FOURTH: 59}


def test_an_adjudicator_has_no_vote_in_the_readers_majority(cy):
    adjudicate(cy)
    first, *_ = cy.select(Take.MAJORITY)
    assert first.outline().radius == pytest.approx(45, abs=0.5)


def test_a_final_outline_outlasts_its_readers_edits_but_not_being_sent_back(cy, images):
    adjudicate(cy)
    put(Study(images, "Bob"), SECOND, disc(radius=20))
    cy.study.refresh()
    assert (radii(cy)[SECOND], cy.is_to_do(SECOND), cy.is_to_do(FOURTH)) == (40, True, False)
    cy.send_back(cy.open(FOURTH), "Look again")
    cy.edit(cy.open(FIRST), "Draw", Draft(disc(radius=75)))
    assert (radii(cy), cy.is_to_do(FIRST)) == ({SECOND: 40}, True)
    cy.reviewing = "Ann"
    cy.accept(cy.open(SECOND))
    assert str(final_of(cy.study, SECOND)) == "Ann's, approved by Cy"


def test_a_fine_tune_takes_the_final_outlines_and_remembers_them(cy, images):
    adjudicate(cy)
    taken = gather(Request((images,), "Di", take=Take.FINAL), [], lambda *_: None)
    assert [one.place[1] for one in taken] == [FIRST, SECOND, FOURTH]
    conclude(Outcome("", roles=tuple(Role(images, one.key, True) for one in taken)), "Di")
    assert Study(images).newest(Lesson, SECOND).held_out


def test_the_final_outlines_can_be_the_reference(cy, images, run, other_model, tmp_path):
    adjudicate(cy)
    options = "--reader", "Cy", "--against", "final", "--compare", other_model
    assert run("report", images, "-o", tmp_path / "r.html", *options)[0] == 0
    pairs = [r for r in read_csv(tmp_path / "r-pairs.csv") if r["second"] == "the final outlines"]
    dice = {r["first"]: float(r["dice"]) for r in pairs if r["image"] == SECOND}
    assert (dice["Ann"], dice["Bob"]) == pytest.approx((2 * 40**2 / (40**2 + 60**2), 1), abs=0.005)
    assert len(dice) == 4 and "tight" in dice


def test_readers_with_nothing_in_common_are_not_exported_as_no_lesion(images, run, tmp_path):
    put(Study(images, "Ann"), FIRST, disc())
    put(Study(images, "Bob"), FIRST, Outline.empty(SIZE))
    status, _, error = run("export", images, "-o", tmp_path / "out", "--take", "majority")
    assert (status, "needs a second reading" in error) == (1, True)


@pytest.mark.parametrize("proposals", [False, True])
@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("until_closed", [False, True])
def test_the_rules_hide_proposals_and_others_separately(images, proposals, blind, until_closed):
    put(Study(images, "Bob"), FIRST, disc())
    ann = ReadingSession(study := Study(images, "Ann"), MaskFolder(study), model="m")
    ann.set_rules(Rules(blind=blind, proposals=proposals, until_closed=until_closed))
    image = ann.open(FIRST)
    image.proposal = Proposal(cone(), SIZE, "m")

    def seen():
        others = not ann.hides(FIRST), ann.colleagues_on(FIRST), ann.select(reader="Bob")
        return bool(ann.proposed(image)), set(map(bool, others))

    assert seen() == (proposals, {not blind})
    ann.edit(image, "Draw", Draft(disc(radius=40)))
    ann.accept(image)
    assert seen() == (proposals or not until_closed, {not (blind and until_closed)})
    ann.set_rules(Rules(blind=blind, proposals=proposals, until_closed=until_closed, closed=True))
    assert seen() == (True, {True})


def test_a_slip_mended_while_still_blind_counts_but_an_answer_to_the_adjudicator_does_not(images):
    ann = ReadingSession(study := Study(images, "Ann"))
    ann.set_rules(Rules(blind=True, until_closed=True))

    def draw(radius):
        ann.edit(image := ann.open(FIRST), "Draw", Draft(disc(radius=radius)))
        assert study.state(FIRST) == State.EDITED
        ann.accept(image)
        ann.save()
        return round((work := study.work(FIRST)).draft(work.reading).outline.radius)

    assert [draw(10), draw(40)] == [10, 40]
    cy = ReadingSession(Study(images, "Cy"))
    cy.reviewing = "Ann"
    cy.send_back(cy.open(FIRST), "Too tight")
    cy.save()
    study.refresh()
    assert draw(60) == 40


def test_rules_belong_to_whoever_set_them(images):
    (ann := ReadingSession(Study(images, "Ann"))).set_rules(Rules(blind=True))
    ann.save()
    bob = ReadingSession(Study(images, "Bob"))
    with pytest.raises(OthersRules, match="belong to Ann"):
        bob.set_rules(Rules())
    assert bob.blind
    bob.set_rules(Rules(), overriding=True)
    assert (bob.blind, rules_owner(bob.study)) == (False, "Ann")
    assert "Bob changed the rules of Ann. Proposals are shown" in rules_section(bob.study).notes[-1]


def test_a_readers_colour_is_the_same_for_everyone_and_stays(cy, images):
    colours = [colour_of(cy.study, reader) for reader in ("Ann", "Bob")]
    put(Study(images, "Aaron"), FIRST, disc())
    for viewer in ("Aaron", "Ann", "Bob"):
        *found, own = (colour_of(Study(images, viewer), r) for r in ("Ann", "Bob", "Aaron"))
        assert (found, len({*found, own})) == (colours, 3)


def test_assigning_in_anothers_study_takes_a_deliberate_step_and_is_listed(images, run):
    assert run("assign", images, "Ann", "Bob", "--reader", "Cy")[0] == 0
    assert run("assign", images, "Ann", "--reader", "Bob")[0] == 1
    assert worklists_of(Study(images)).readers == ["Ann", "Bob"]
    assert run("assign", images, "Ann", "--reader", "Bob", "--anyway")[0] == 0
    assert run("assign", images, "Ann", "Dee", "--reader", "Bob")[0] == 1
    first, second = rules_section(Study(images)).notes
    assert "Cy divided 4 images among Ann and Bob," in first
    assert "Bob divided 4 images among Ann," in second


def test_an_adjudicator_who_flags_an_image_before_correcting_it_gets_no_vote(cy):
    cy.toggle(image := cy.open(FIRST), State.FLAGGED)
    cy.edit(image, "Draw", Draft(disc(radius=70)))
    cy.accept(image)
    voters = [work.journal.reader for work, _ in cy.select(Take.MAJORITY)[0].sources]
    assert sorted(voters) == ["Ann", "Bob"]


def test_a_reader_who_spells_their_name_differently_keeps_their_verdicts_and_blindness(cy, images):
    adjudicate(cy)
    cy.reads_blind, cy.styles = True, ReadingSession.resume(cy.study).styles
    cy.styles.enabled = False
    cy.remember_blindness()
    cy.save()
    again = ReadingSession.resume(Study(images, "cy"))
    assert (again.blind, again.styles.enabled) == (True, False)
    again.reviewing = "Bob"
    assert again.own_verdict(SECOND).approved
    again.reviewing = "Ann"
    assert not again.is_to_do(SECOND)
