import json

import numpy as np
import pytest
import safetensors.numpy

from dermotrace.core import Outline, Proposal
from dermotrace.core.settings import change_settings, remember_folder
from dermotrace.core.storage.records import Confirmation
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.card import Card
from dermotrace.models.training.samples import Sample, pack
from dermotrace.models.tuning import finetune
from dermotrace.models.tuning.check import check, standing_for, tolerance
from dermotrace.models.tuning.mistakes import ELSEWHERE, INVERTED, find_mistakes

from making import SIZE, disc, outline_of, put


def sample(mask, lesion=None):
    pixels = np.random.default_rng(0).normal((220, 180, 160), 3, (300, 400, 3)).astype(np.uint8)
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


class Drawing:
    """Stands in for a model that always draws one disc."""

    def __init__(self, radius):
        self.radius = radius

    def propose(self, pixels):
        rows, columns = np.indices(pixels.shape[:2]) + 0.5
        distance = np.hypot(
            columns * 400 / pixels.shape[1] - 200, rows * 300 / pixels.shape[0] - 150
        )
        return Proposal((self.radius - distance).astype(np.float32), pixels.shape[1::-1])


def test_outlines_accepted_unchanged_do_not_reject_every_successor():
    samples = [sample(disc().to_mask())] * 5 + [sample(disc(radius=68).to_mask())] * 3
    outcome = check(Drawing(60), Drawing(63), samples)
    assert outcome.better
    assert outcome.after > outcome.before
    assert not check(Drawing(60), Drawing(60), samples).better


def test_the_cap_on_unchanged_outlines_follows_what_the_reader_bothers_to_correct():
    caps = [
        tolerance(
            [sample(disc(radius=radius).to_mask())], [sample(disc().to_mask()).load()[1] > 127]
        )
        for radius in (61, 65, 90)
    ]
    assert caps == pytest.approx([0.95, 2 * 60**2 / (60**2 + 65**2), 0.9], abs=0.01)


def test_when_many_outlines_are_mistakes_nothing_is_adopted_until_they_are_confirmed(
    run, wide_clinic, monkeypatch
):
    study = Study(wide_clinic, "Ann")
    wrong = study.names[3:12]
    for name in wrong:
        put(study, name, Outline.from_mask(~outline_of(study, name).to_mask()))
    result = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert (result["adopted"], result["model"], len(result["set_aside"])) == (False, "msfnet", 9)
    for name in wrong[:5]:
        study.record(study.identify(name), Confirmation(draft=study.work(name).latest.draft))
    study.save()
    monkeypatch.setattr(finetune, "SECONDS", ((40, 400), (0.1, 0.1)))
    result = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert (result["checked"], len(result["set_aside"])) == (8, 4)


def test_a_second_finetune_starts_from_the_base_and_holds_out_the_same_images(
    run, wide_clinic, monkeypatch
):
    monkeypatch.setattr(finetune, "SECONDS", ((40, 400), (2, 2)))
    bases, lessons, adapt = [], [], finetune.adapt

    def spy(base, samples, *rest):
        bases.append(base.name)
        lessons.append({sample.name for sample in samples})
        return adapt(base, samples, *rest)

    monkeypatch.setattr(finetune, "adapt", spy)
    first = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert first["adopted"]
    assert first["after"] > first["before"]
    assert library.in_use().name == first["model"]
    second = json.loads(run("finetune", wide_clinic, "--reader", "Ann", "--json")[1])
    assert (bases, lessons[0]) == (["msfnet"] * 2, lessons[1])
    assert second["before"] > first["before"], "it is checked against the model in use"


def test_a_full_disk_leaves_the_model_in_use(run, wide_clinic, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(finetune, "SECONDS", ((40, 400), (2, 2)))
    monkeypatch.setattr(library, "replacing", full)
    status, _, error = run("finetune", wide_clinic, "--reader", "Ann")
    assert (status, "No space left" in error, library.in_use().name) == (1, True, "msfnet")


def test_a_colleagues_model_is_checked_added_used_saved_and_removed(
    run, wide_clinic, other_model, tmp_path
):
    remember_folder(wide_clinic)
    assert "no better" in run("models", "add", other_model, "--reader", "Ann")[1]
    assert library.in_use().name == "msfnet"
    run("models", "use", "tight")
    assert [
        line.split()[1] for line in run("models", "list")[1].splitlines() if line[0] == "*"
    ] == ["tight"]
    run("models", "save", "tight", tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == other_model.read_bytes()
    assert run("models", "remove", "tight")[0] == 1
    run("models", "use", "msfnet")
    assert (run("models", "remove", "tight")[0], len(library.entries())) == (0, 2)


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
    held = standing_for([corrected] * 20 + [unchanged] * 20, [corrected] * 2 + [unchanged] * 5)
    assert [sample.weight for sample in held] == pytest.approx([10] * 2 + [1.6] * 5)
