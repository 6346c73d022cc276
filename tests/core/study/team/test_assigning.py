import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dermotrace.core import UserError
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Scale, State
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.repeats import is_repeat, original
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.assigning import assignment_step, plan_worklists
from dermotrace.core.study.team.patients import patients_of
from dermotrace.core.study.team.progress import team_progress
from dermotrace.core.study.worklists import worklists_of

from making import disc, put, save

SIZE = (40, 30)


def add_patients(folder, numbers):
    """Patient n has 1, 2 or 3 images in a subfolder."""
    for n in numbers:
        for k in range(1 + n % 3):
            pixels = np.random.default_rng([n, k]).integers(0, 256, (30, 40, 3), np.uint8)
            save(folder / f"p{n:02}" / f"{k}.png", pixels)
    return folder


def assign(folder, *readers, **shares):
    session = ReadingSession(study := Study.settled(folder, "Cy"))
    session.perform(assignment_step(study, plan_worklists(study, readers, **shares, seed=1)))
    session.save()
    return worklists_of(Study.settled(folder, "Cy"))


def read(folder, reader, names):
    study = Study(folder, reader)
    for name in names:
        put(study, name, disc(20, 15, 8, SIZE))


def patients(names):
    return {original(name)[:3] for name in names}


@pytest.fixture
def folder(tmp_path):
    return add_patients(tmp_path / "study", range(15))


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return add_patients(tmp_path_factory.mktemp("untouched"), range(30))


@settings(max_examples=25)
@given(st.integers(2, 5), st.floats(0.05, 1), st.floats(0, 0.5), st.integers())
def test_every_image_is_read_and_a_patient_stays_together(untouched, count, overlap, repeats, seed):
    study = Study(untouched, "Cy")
    plan = plan_worklists(study, "ABCDE"[:count], overlap, repeats, seed)
    firsts = [[name for name in own if not is_repeat(name)] for own in plan.lists.values()]
    for name in study.names:
        assert len(plan.readers_of(name)) == (count if name in plan.shared else 1)
        assert plan.readers_of(name) == plan.readers_of(f"{name[:3]}/0.png")
    assert abs(len(plan.shared) - 60 * overlap) <= 1.5
    assert np.ptp(list(map(len, firsts))) <= 3
    assert len({tuple(own) for own in firsts} | {tuple(sorted(firsts[0]))}) == count + 1
    for own, first in zip(plan.lists.values(), firsts, strict=True):
        again = list(filter(is_repeat, own))
        assert abs(len(again) - repeats * len(first)) <= 1
        assert all(own.index(n) - own.index(original(n)) >= len(first) // 3 for n in again)


def test_assigning_again_or_adding_images_reshuffles_nothing(folder):
    before = assign(folder, "Ann", "Bob", overlap=0.2, repeats=0.1)
    assert assign(folder, "ann ", "Bob").lists == before.lists
    add_patients(folder, range(15, 21))
    save(folder / "p03" / "later.png", np.zeros((30, 40, 3), np.uint8))
    after = assign(folder, "Ann", "Bob")
    for reader, own in before.lists.items():
        assert [name for name in after.lists[reader] if name in own] == own
    assert after.readers_of("p03/later.png") == before.readers_of("p03/0.png")
    assert all(after.readers_of(name) for name in Study(folder).names)
    assert before.shared < after.shared


def test_a_reader_who_leaves_keeps_what_is_done_and_a_new_one_takes_what_is_not_begun(folder):
    before = assign(folder, "Ann", "Bob", overlap=0)
    read(folder, "Ann", of_ann := before.lists["Ann"][:3])
    read(folder, "Bob", of_bob := before.lists["Bob"][:2])
    after = assign(folder, "Ann", "Di")
    assert (after.readers, after.lists["Bob"]) == (["Ann", "Di"], of_bob)
    assert after.lists["Ann"][:3] == of_ann
    assert sorted(name for own in after.lists.values() for name in own) == sorted(
        Study(folder).names
    )
    assert not patients(after.lists["Ann"]) & patients(after.lists["Di"])
    assert abs(len(after.lists["Ann"]) - len(after.lists["Di"])) <= 3
    assert ["Bob (has left)", "2", "2", "0", "0", "0", "0"] in team_progress(Study(folder, "Cy"))


def test_a_renamed_image_keeps_its_place_and_an_assignment_can_be_undone(folder):
    lists = assign(folder, "Ann", "Bob").lists
    read(folder, "Ann", lists["Ann"][:1])
    (folder / lists["Ann"][0]).rename(folder / "renamed.png")
    session = ReadingSession(study := Study.settled(folder, "Ann"))
    assert session.names == ["renamed.png", *lists["Ann"][1:]]
    session.perform(assignment_step(study, plan_worklists(study, ["Ann"]), overriding=True))
    assert len(session.names) == 30
    session.undo()
    assert session.names == ["renamed.png", *lists["Ann"][1:]]


def test_a_repeat_looks_new_is_kept_apart_and_is_never_exported(folder):
    again = next(filter(is_repeat, assign(folder, "Ann", repeats=0.2).lists["Ann"]))
    session, name = ReadingSession(study := Study(folder, "Ann")), original(again)
    study.record(study.identify(name), Scale(spacing=(0.1, 0.1), source="ruler"))
    for which, radius in ((name, 8), (again, 11)):
        image = session.open(which)
        assert session.draft(image).outline.is_empty and study.state(which) == State.NEW
        session.edit(image, "Draw", Draft(disc(20, 15, radius, SIZE)))
        session.accept(image)
    assert session.title(again) == f"Case {session.names.index(again) + 1}" != session.title(name)
    assert study.scale(again)[0] == (0.1, 0.1)
    session.undo()
    assert (study.state(name), study.state(again)) == (State.ACCEPTED, State.EDITED)
    session.redo()
    session.save()
    (folder / name).rename(folder / "renamed.png")
    study = Study.settled(folder, "Ann")
    assert [(item.name, round(item.outline().radius)) for item in select(study)] == [
        ("renamed.png", 8)
    ]
    assert (study.state("./renamed.png"), study.missing) == (State.ACCEPTED, [])


def test_patients_come_from_a_table_and_a_few_subfolders_are_not_patients(tmp_path):
    folder = add_patients(tmp_path / "study", (2, 5))
    assert len(set(patients_of(Study(folder)).values())) == 6
    rows = "".join(f"p0{n}/{k}.png,id{k}\n" for n in (2, 5) for k in range(3))
    (folder / "metadata.csv").write_text(f"image,patient_id\n{rows}")
    assert list(patients_of(Study(folder)).values()) == list("123123")


def test_the_command_assigns_and_shows_progress(run, folder):
    status, output, _ = run("assign", folder, "Ann", "Bob", "--overlap", 1, "--repeats", 0.1)
    assert (status, output.splitlines()[1].split()) == (0, ["Ann", "33", "0", "0", "0", "33", "0"])
    assert run("assign", folder)[1] == output
    status, _, error = run("assign", folder, "Ann", "--overlap", 20)
    assert (status, "from 0 to 1" in error) == (1, True)
    with pytest.raises(UserError, match="at least one reader"):
        plan_worklists(Study(folder), [" "])
