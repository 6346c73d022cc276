import shutil
from types import SimpleNamespace

import pytest

from dermotrace.core import Proposal, UserError
from dermotrace.core.analysis.report import make_report
from dermotrace.core.csv_files import read_csv
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.fields.beside import tables_beside
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.study import Study

from making import FIRST, SIZE, cone

PROPOSAL = Proposal(cone(), SIZE, "m1")
MODEL = SimpleNamespace(hash="m1", propose_file=lambda _: PROPOSAL)


@pytest.fixture
def session(images):
    return ReadingSession(study := Study(images, "Ann"), MaskFolder(study), model="m1")


def test_every_image_is_scored_however_little_the_cache_keeps(session, tmp_path):
    session.study.cache.cap = 1
    proposal_cache.keep(session.study, FIRST, PROPOSAL)
    assert proposal_cache.cached(session.study, FIRST, "m1") is None
    assert make_report(session, lambda: MODEL, {}, tmp_path / "r.html") == []
    assert [bool(row["model_dice"]) for row in read_csv(tmp_path / "r.csv")] == [True] * 4


@pytest.mark.parametrize("name", ["study.csv", "study.html"])
def test_a_report_replaces_an_earlier_one_and_no_other_file(session, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("image,reader,diagnosis\n")
    with pytest.raises(UserError, match=f"{name} is in the way"):
        make_report(session, lambda: MODEL, {}, out / "study.html")
    assert [path.read_text() for path in out.iterdir()] == ["image,reader,diagnosis\n"]
    (out / name).unlink()
    assert [make_report(session, lambda: MODEL, {}, out / "study.html") for _ in "12"] == [[], []]


def test_threads_give_the_same_tables(images, tmp_path):
    for threads in (1, 3):
        study = Study(images, "Ann")
        study.index.path.unlink(missing_ok=True)
        shutil.rmtree(study.cache.folder, ignore_errors=True)
        session = ReadingSession(study, MaskFolder(study), model="m1")
        make_report(session, lambda: MODEL, {}, tmp_path / f"{threads}.html", threads=threads)
    assert len(pairs := read_csv(tmp_path / "3-pairs.csv")) == 4
    assert pairs == read_csv(tmp_path / "1-pairs.csv")


def test_a_report_beside_the_images_is_not_taken_for_their_fields(session):
    study = session.study
    make_report(session, lambda: MODEL, {}, study.folder / "report.html")
    assert (study.folder / "report-pairs.csv").exists()
    assert tables_beside(study.folder, study.names) == []
