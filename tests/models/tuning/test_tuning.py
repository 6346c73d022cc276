import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from dermotrace.core import Outline
from dermotrace.core.settings import change_settings, remember_folder
from dermotrace.core.storage.records import Confirmation, Lesson
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.card import Card
from dermotrace.models.model import Model
from dermotrace.models.training.samples import Sample, pack
from dermotrace.models.tuning import finetune
from dermotrace.models.tuning.accepted import Accepted
from dermotrace.models.tuning.check import check, reweighted, tolerance
from dermotrace.models.tuning.mistakes import ELSEWHERE, INVERTED, find_mistakes
from dermotrace.models.tuning.outcome import Outcome, Request, Role, conclude

from making import SIZE, disc, outline_of, put

SKIN = np.random.default_rng(0).normal((220, 180, 160), 3, (300, 400, 3)).astype(np.uint8)


@pytest.fixture
def quick(small_weights, monkeypatch):
    """Puts the quick model into use, and makes a fine-tune take one step."""
    monkeypatch.setattr(finetune, "SECONDS", ((40, 400), (1e-3, 1e-3)))
    library.use(library.take_in(small_weights, library.ADDED, "small").name)


def sample(mask, lesion=None):
    pixels = SKIN.copy()
    pixels[(lesion or disc()).to_mask()] = (120, 80, 60)
    return Sample("a", pack(pixels, mask))


def test_inverted_and_misplaced_outlines_are_mistakes_and_honest_differences_are_not():
    wide, missed = sample(disc(radius=85).to_mask()), disc(80, 80, 30)
    cases = [
        (sample(~disc().to_mask()), INVERTED),
        (sample(disc(320, 220, 50).to_mask()), ELSEWHERE),
        (sample(Outline.empty(SIZE).to_mask()), ""),
        (sample(missed.to_mask(), lesion=missed), ""),
        *[(wide, "")] * 4,
    ]
    assert find_mistakes([s for s, _ in cases], [disc().to_mask()] * len(cases)) == [
        why for _, why in cases
    ]


def checked(wanted, current, new):
    """The check of two models that draw discs of these radii, where the reader drew `wanted`."""
    samples = {r: sample(disc(radius=r).to_mask()) for r in {*wanted, *current, *new}}
    masks = {r: one.load()[1] > 127 for r, one in samples.items()}
    return check([samples[r] for r in wanted], [masks[r] for r in current], [masks[r] for r in new])


def test_outlines_accepted_unchanged_do_not_reject_every_successor():
    wanted = [60] * 5 + [68] * 3
    outcome = checked(wanted, [60] * 8, [63] * 8)
    assert outcome.better
    assert outcome.after > outcome.before
    assert not checked(wanted, [60] * 8, [60] * 8).better


def test_one_collapsed_image_neither_vetoes_nor_carries_a_model_but_two_do():
    helped = checked([70] * 8, [60] * 8, [62] * 7 + [10])
    assert helped.better
    assert "leaving out a, where it went from 0.85 to 0.04" in helped.reason
    assert helped.after < helped.before, "the figures are still the true means"
    assert not checked([70] * 8, [60] * 8, [62] * 6 + [10] * 2).better
    assert not checked([70] * 8, [62] * 7 + [10], [60] * 8).better


def test_the_cap_on_unchanged_outlines_follows_what_the_reader_bothers_to_correct():
    caps = [
        tolerance(
            [sample(disc(radius=radius).to_mask())], [sample(disc().to_mask()).load()[1] > 127]
        )
        for radius in (61, 65, 90)
    ]
    assert caps == pytest.approx([0.95, 2 * 60**2 / (60**2 + 65**2), 0.9], abs=0.01)


def test_when_many_outlines_are_mistakes_nothing_is_adopted_until_they_are_confirmed(
    run, wide_clinic, quick
):
    study = Study(wide_clinic, "Ann")
    wrong = study.names[3:12]
    for name in wrong:
        put(study, name, Outline.from_mask(~outline_of(study, name).to_mask()))
    result = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert (result["adopted"], result["model"], len(result["set_aside"])) == (False, "small", 9)
    for name in wrong[:5]:
        study.record(study.identify(name), Confirmation(draft=study.work(name).latest.draft))
    study.save()
    result = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert (result["checked"], len(result["set_aside"])) == (8, 4)


def test_a_model_that_passes_learns_from_all_and_the_next_check_is_still_fair(
    run, wide_clinic, quick, monkeypatch
):
    lessons, adapt = [], finetune.adapt

    def spy(start, samples, *rest, **how):
        lessons.append((start.name, {sample.name for sample in samples}))
        return adapt(start, samples, *rest, **how)

    monkeypatch.setattr(finetune, "adapt", spy)
    first = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert first["adopted"]
    assert first["after"] > first["before"] + 0.05
    assert [len(names) for _, names in lessons] == [13, 21]
    tuned, works = library.in_use(), Study(wide_clinic, "Ann").works().values()
    assert (tuned.name, tuned.card.size) == (first["model"], (64, 80))
    assert sum(work.last(Lesson).held_out for work in works) == 8
    assert all(work.has_taught(tuned.hash) for work in works)

    second = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert lessons[2] == lessons[0], "it starts from the base, and holds out the same images"
    assert second["before"] == pytest.approx(first["after"], abs=1e-6)
    assert not second["adopted"]
    assert "try again" in second["advice"]


def test_a_full_disk_leaves_the_model_in_use(small_weights, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(library, "replacing", full)
    with pytest.raises(OSError, match="No space left"):
        conclude(Outcome("", better=True, weights=small_weights), "Ann")
    assert library.in_use().name == "msfnet"


def test_an_image_or_a_folder_renamed_meanwhile_does_not_cost_the_model(images, small_weights):
    study = Study(images, "Ann")
    key = put(study, name := study.names[0], disc()).key
    shutil.move(images / name, images / "renamed.jpg")
    roles = Role(images, key, held_out=False), Role(images / "gone", key, held_out=False)
    assert conclude(Outcome("", better=True, weights=small_weights, roles=roles), "Ann").adopted
    assert Study.settled(images, "Ann").work("renamed.jpg").has_taught(library.in_use().hash)


def test_too_few_outlines_are_refused_with_the_number_that_is_missing(images):
    assert "Accept 20 more" in finetune.tune(Request((images,), "Ann")).reason


def test_what_a_model_drew_on_a_portrait_is_kept_in_the_images_own_pixels():
    outline = disc(200, 900, 150, size=(900, 1200))
    small = disc(200 / 3, 300, 50, size=(300, 400)).to_mask()
    packed = Sample("", pack(np.zeros((400, 300, 3), np.uint8), small))
    one = Accepted(None, "", outline.size, packed, None, False, False, frozenset(), {})
    mask = one.as_mask(outline)
    assert (mask != (packed.load()[1] > 127)).mean() < 0.002
    assert one.as_outline(mask).shape.bounds == pytest.approx(outline.shape.bounds, abs=4)


def test_a_colleagues_model_is_checked_added_used_saved_and_removed(
    run, wide_clinic, quick, tmp_path
):
    model = Model.load(library.in_use().path)
    model.card = replace(model.card, threshold=model.card.threshold + 4)
    (other_model := tmp_path / "tight.safetensors").write_bytes(model.to_bytes())
    remember_folder(wide_clinic)
    assert "no better" in run("models", "add", other_model, "--reader", "Ann")[1]
    assert library.in_use().name == "small"
    run("models", "use", "tight")
    assert [
        line.split()[1] for line in run("models", "list")[1].splitlines() if line[0] == "*"
    ] == ["tight"]
    run("models", "save", "tight", tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == other_model.read_bytes()
    assert run("models", "remove", "tight")[0] == 1
    run("models", "use", "msfnet")
    assert run("models", "remove", "tight")[0] == 0
    assert "tight" not in [entry.name for entry in library.entries()]


@pytest.mark.parametrize("arch", ["msfnet", "dinov2"])
def test_a_fine_tune_whose_parent_an_update_replaced_goes_on_from_its_successor(arch):
    card = Card(arch, {}, (96, 128), parent="0123456789abcdef")
    tuned = library.take_in(
        safetensors.numpy.save({"w": np.zeros(1)}, card.to_metadata()), library.TUNED, "old"
    )
    change_settings(model=tuned.name)
    assert library.base().name == arch


def test_the_check_weighs_the_held_out_outlines_as_the_whole_set_is_made_up():
    corrected, unchanged = (Sample("", np.empty(0), weight=weight) for weight in (1.0, 0.4))
    held = reweighted([corrected] * 20 + [unchanged] * 20, [corrected] * 2 + [unchanged] * 5)
    assert [sample.weight for sample in held] == pytest.approx([10] * 2 + [1.6] * 5)
