"""A fine-tune ends after its folder has moved or gone, and doubts about outlines are answered."""

import pytest

from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reading.steps import confirmation
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.tuning.accepted import gather
from dermotrace.models.tuning.outcome import Outcome, Request, Role, conclude

from making import FIRST, disc, put


@pytest.mark.parametrize("dropped", [False, True])
def test_the_model_is_kept_and_its_images_are_still_known_to_have_taught_it(
    images, tmp_path, small_weights, dropped
):
    put(Study(images, "Ann"), FIRST, disc())
    (one,) = gather(Request((images,), "Ann"), [], lambda *_: None)
    roles = (Role(images, one.key, held_out=False, owner=one.owner),)
    moved = images.rename(tmp_path / (".server" if dropped else "archived"))
    if dropped:
        images.mkdir()
    assert conclude(Outcome("", better=True, weights=small_weights, roles=roles), "Ann").adopted
    if dropped:
        images.rmdir()
        moved = moved.rename(images)
        retry_unsaved()
    assert Study(moved, "Ann").work(FIRST).has_taught(library.in_use().hash)


def test_a_confirmation_can_be_undone(images):
    work = put(study := Study(images, "Ann"), FIRST, disc())
    (session := ReadingSession(study)).perform(confirmation(study, FIRST))
    assert work.is_confirmed(work.latest)
    session.undo()
    assert not work.is_confirmed(work.latest)
