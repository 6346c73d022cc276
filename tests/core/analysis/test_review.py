import numpy as np
import pytest

from dermotrace.core import Proposal, read_image
from dermotrace.core.analysis.findings import findings_of
from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.analysis.pairs import MAJORITY
from dermotrace.core.analysis.sort_filter import Arrangement, arrange
from dermotrace.core.images.fingerprint import fingerprint
from dermotrace.core.storage.records import Lesson, Note, Scale, State
from dermotrace.core.study import holdout, proposal_cache
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, SIZE, THIRD, cone, copy_scale, disc, put, save

PROPOSAL = Proposal(cone(), SIZE, "m1")


def dice_of_discs(a, b):
    return 2 * min(a, b) ** 2 / (a**2 + b**2)


def findings(study, reference=None):
    scorer = Scorer(ReadingSession(study, reference, model="m1"))
    return findings_of(scorer, scorer.of_all(study.names), {})


def section(study, title, reference=None):
    return next(s for s in findings(study, reference).sections if s.title.startswith(title))


def test_the_blind_acceptance_counts_for_agreement(images):
    ann = Study(images, "Ann")
    put(ann, FIRST, disc(radius=40), blind=True)
    put(ann, FIRST, disc(radius=60), saw_reference=True)
    put(bob := Study(images, "Bob"), FIRST, disc(radius=60), blind=True)
    (pair,) = Scorer(ReadingSession(bob, None, model="")).of(FIRST).pairs
    assert pair.scores.dice == pytest.approx(dice_of_discs(40, 60), abs=0.005)
    assert (pair.first, pair.second, pair.assisted) == ("Ann", "Bob", False)


def test_readers_who_accept_one_proposal_are_reported_apart(images):
    for reader, radius in (("Ann", 50), ("Bob", 60), ("Cy", 70)):
        study = Study(images, reader)
        put(study, FIRST, PROPOSAL.outline, proposal=PROPOSAL)
        put(study, SECOND, disc(radius=radius), blind=True)
    dice = {row[0]: float(row[2]) for row in section(study, "Agreement between").rows}
    assert dice["Ann and Bob, assisted"] == 1
    assert dice["Ann and Bob"] == pytest.approx(dice_of_discs(50, 60), abs=0.005)
    assert dice[f"Cy and {MAJORITY}"] == pytest.approx(dice_of_discs(55, 70), abs=0.005)


def test_the_models_figures_leave_out_its_lessons_count_empty_proposals_and_keep_units_apart(
    images,
):
    study, nothing = Study(images, "Ann"), Proposal(cone() - 99, SIZE, "m1")
    for name, proposal in zip(study.names, (PROPOSAL, PROPOSAL, PROPOSAL, nothing), strict=True):
        put(study, name, disc(), proposal=proposal)
    study.record(study.identify(FIRST), Lesson(held_out=False, model="m1"))
    study.record(study.identify(SECOND), Scale(spacing=(0.1, 0.1), source="ruler"))
    title, *rows = findings(study, MaskFolder(study)).appendix.rows[:6]
    counts = {row[0]: row[1] for row in rows}
    assert title == ["model 1 against reference masks"]
    assert (counts["Dice"], counts["ASSD, mm"], counts["ASSD, px"]) == (
        "3",
        "1",
        "1 (+1 undefined)",
    )
    *_, taught, empty = section(study, "Against", MaskFolder(study)).notes
    assert "fine-tuned on them: 1 image" in taught
    assert empty.endswith("Dice: 1.")


def test_a_later_model_never_replaces_the_proposal_that_the_reader_saw(images):
    study = Study(images, "Ann")
    put(study, FIRST, disc(radius=70), State.EDITED, PROPOSAL)
    put(study, FIRST, disc(radius=70), proposal=Proposal(cone(radius=70), SIZE, "m2"))
    row = Scorer(ReadingSession(study, None, model="m2")).of(FIRST)
    assert (row.model, row.correction.dice) == (
        "m1",
        pytest.approx(dice_of_discs(60, 70), abs=0.005),
    )


def test_images_are_searched_filtered_and_sorted(images):
    study = Study(images, "Ann")
    put(study, SECOND, disc(radius=20), State.FLAGGED)
    put(study, FOURTH, disc(radius=90))
    study.record(study.identify(THIRD), Note(text="Ask Dr Müller"))
    figures = {
        row.name: row for row in Scorer(ReadingSession(study, None, model="")).of_all(study.names)
    }
    assert arrange(ReadingSession(study), Arrangement(search="MÜLLER"), figures) == [THIRD]
    assert arrange(ReadingSession(study), Arrangement(filter="To do"), figures) == [FIRST, THIRD]
    assert arrange(ReadingSession(study), Arrangement(sort="Largest first"), figures) == [
        FOURTH,
        SECOND,
        FIRST,
        THIRD,
    ]


def test_a_lesion_that_runs_off_the_frame_needs_a_look_however_sure_the_model_is(images):
    session = ReadingSession.resume(Study(images, "Ann"))
    session.model = "sure"
    for name, x in ((FIRST, 200), (SECOND, 30)):
        proposal_cache.keep(session.study, name, Proposal(50 * cone(x), SIZE, "sure"))
    stats = {row.name: row for row in Scorer(session).of_all([FIRST, SECOND])}
    assert min(row.confidence for row in stats.values()) > 0.95
    assert arrange(session, Arrangement(filter="Needs a look"), stats) == [SECOND]


def test_a_scale_is_copied_only_to_like_images_and_is_called_assumed(images):
    save(images / "small.jpg", read_image(images / FIRST).pixels[:100])
    study = Study(images, "Ann")
    study.record(study.identify(FIRST), Scale(spacing=(0.05, 0.05), source="ruler"))
    assert copy_scale(study, FIRST, [SECOND, "small.jpg"]) == (
        1,
        ["small.jpg has another size, camera or zoom."],
    )
    assert (study.scale(SECOND), study.scale(THIRD)) == (((0.05, 0.05), "assumed"), (None, ""))


def cases(count, patient=lambda n: ()):
    prints = np.random.default_rng(0).integers(0, 256, (count, 24, 24, 3), np.uint8)
    return [holdout.Case(str(n), patient(n), prints[n].tobytes()) for n in range(count)]


def test_held_out_images_stay_the_same_as_the_set_grows():
    training, held = holdout.split(cases(20))
    assert (len(training), len(held)) == (12, 8)
    grown = [
        holdout.Case(c.key, (), c.fingerprint, n in held if n < 20 else None)
        for n, c in enumerate(cases(100))
    ]
    later = holdout.split(grown)[1]
    assert len(later) == 20
    assert [n for n in later if n < 20] == held


def test_no_patient_is_on_both_sides():
    training, held = holdout.split(cases(30, lambda n: (f"patient {n // 3}",)))
    assert len(held) >= 8
    assert not {n // 3 for n in training} & {n // 3 for n in held}


def test_a_mirrored_and_darker_copy_stays_with_its_original(synthetic):
    pictures = [read_image(path).pixels for path in sorted((synthetic / "images").iterdir())]
    pictures += [(picture[:, ::-1] * 0.8).astype(np.uint8) for picture in pictures]
    training, held = holdout.split(
        [holdout.Case(str(n), (), fingerprint(p)) for n, p in enumerate(pictures)]
    )
    assert len(held) >= 8
    assert not {n % 24 for n in training} & {n % 24 for n in held}


def test_a_subfolder_is_a_patient(clinic, images):
    for name, folder in ((FIRST, "p1/2025"), (SECOND, "p1/2026"), (THIRD, "p2")):
        (images / folder).mkdir(parents=True)
        (images / name).rename(images / folder / name)
    study = Study(clinic, "Ann")
    for name in study.names:
        put(study, name, disc())
    first, second, third, loose = (case.groups for case in holdout.cases_of(study, select(study)))
    assert first == second != third
    assert loose == ()
