"""Long jobs keep the rules of reading too."""

import pytest

from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.images import mask_png
from dermotrace.core.settings import remember
from dermotrace.core.storage.records import Origin, State
from dermotrace.core.study.reading import Outdated, ReadingSession
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, disc, outline_of, put


def bring_in(session, folder, radius, *, proposed=False, **options):
    folder.mkdir()
    for name in (FIRST, SECOND):
        mask = mask_png.encode(disc(radius=radius), proposed=proposed)
        (folder / name).with_suffix(".png").write_bytes(mask)
    session.adopt(import_outlines(session.study, folder, **options).step)


def origin_of(study, name):
    work = study.work(name)
    return work.origin(work.latest)


def test_an_import_is_one_step_of_undo_and_each_outline_keeps_its_origin(images, tmp_path):
    session = ReadingSession(study := Study(images, "Ann"))
    put(study, FIRST, disc(radius=20))
    bring_in(session, tmp_path / "model", 40, proposed=True, replace=True)
    bring_in(session, tmp_path / "expert", 60)
    session.undo()
    assert [item.by_model for item in select(study)] == [True, True]
    session.undo()
    session.save()
    study = Study(images, "Ann")
    assert outline_of(study, FIRST) == disc(radius=20)
    assert (origin_of(study, FIRST), study.state(SECOND)) == (Origin.UNAIDED, State.NEW)
    while session.redo():
        pass
    assert (outline_of(session.study, SECOND).to_mask() == disc(radius=60).to_mask()).all()
    assert origin_of(session.study, SECOND) == Origin.IMPORTED


def test_what_is_drawn_after_an_undone_import_is_neither_imported_nor_independent(images, tmp_path):
    session = ReadingSession(study := Study(images, "Ann"), blind=True)
    bring_in(session, tmp_path / "expert", 60)
    session.undo()
    session.edit(image := session.open(FIRST), "Draw", Draft(disc(radius=59)))
    session.accept(image)
    work = study.work(FIRST)
    assert origin_of(study, FIRST) == Origin.UNAIDED
    assert not (work.is_independent(work.latest) or work.blind_acceptance)


def test_undoing_an_import_never_buries_a_later_correction(images, tmp_path):
    session = ReadingSession(study := Study(images, "Ann"))
    bring_in(session, tmp_path / "expert", 60)
    put(study, SECOND, disc(radius=30))
    with pytest.raises(Outdated):
        session.undo()
    assert len(select(study)) == 2


@pytest.mark.parametrize("asking", ["Ann", "Cleo"])
def test_a_reports_pictures_count_as_shown_to_whoever_asked_for_it(
    images, run, tmp_path, asking, small_weights
):
    from dermotrace.models import library

    library.use(library.take_in(small_weights, library.TUNED, "small").name)
    put(Study(images, "Ann"), SECOND, disc())
    remember(reader=asking)
    assert run("report", images, "-o", tmp_path / "report.html")[0] == 0
    for reader in ("Ann", "Cleo"):
        session = ReadingSession(study := Study(images, reader))
        shown = session.shown(study.identify(FIRST))
        assert (shown.proposal, shown.reference) == (reader == asking,) * 2
