import shutil
import subprocess
import sys
import xml.etree.ElementTree as xml
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from dermotrace.core import UserError, compare
from dermotrace.models import Segmenter, library
from dermotrace.models.card import NON_COMMERCIAL, Card, model_hash, read_card
from dermotrace.models.model import Model
from dermotrace.models.training import data
from dermotrace.models.training.augment import AUGMENTATIONS
from dermotrace.models.training.batches import Batches
from dermotrace.models.training.losses import border_loss
from dermotrace.models.training.optimizers import optimizers
from dermotrace.models.training.recipe import FOLDER, Recipe, load_recipe, load_stages
from dermotrace.models.training.run import Run, train, train_stages
from dermotrace.models.training.samples import Sample, is_traced
from dermotrace.models.training.validation import unbiased_threshold

from making import cone, disc, write_recipe

CPU = torch.device("cpu")
PLAIN = {"sconv": False, "mff": False, "mdc": False, "dropout": 0.0}


@pytest.fixture
def quick(tmp_path):
    return partial(write_recipe, tmp_path)


@pytest.fixture
def samples(clinic):
    return data.read_samples(clinic, [])


def test_training_from_scratch_learns_and_plots_its_curves(run, synthetic, quick, tmp_path):
    output = tmp_path / "new.safetensors"
    status, _, _ = run(
        "train", synthetic, "-o", output, "--recipe", quick(epochs=8, augment="light", rate=5e-3)
    )
    assert status == 0
    assert read_card(output).scores["val_jaccard"] > 0.65
    assert "Jaccard" in "".join(xml.parse(output.with_suffix(".svg")).getroot().itertext())


def test_the_schedule_fits_itself_to_the_minutes_and_leaks_are_named(run, clinic, quick, tmp_path):
    output = tmp_path / "new.safetensors"
    _, _, messages = run(
        "train",
        clinic,
        "--val",
        clinic,
        "-o",
        output,
        "--from",
        "msfnet",
        "--minutes",
        0.005,
        "--recipe",
        quick(epochs=1e9),
    )
    assert "progress 1 " in messages
    assert messages.count("is also a training image") == 4
    assert read_card(output).parent


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_killed_run_resumes_to_the_same_weights(samples, quick, tmp_path, optimizer):
    recipe = replace(
        load_recipe(str(quick(checks=2, epochs=4, optimizer=optimizer))), network=PLAIN
    )

    def kill(step):
        if step.progress > 0.7:
            raise KeyboardInterrupt

    whole, broken = (Run(samples[:3], samples[3:], recipe, tmp_path / name) for name in "ab")
    expected = train(whole, CPU, lambda _: None, print)
    with pytest.raises(KeyboardInterrupt):
        train(broken, CPU, kill, print)
    with pytest.raises(UserError, match="other data or settings"):
        train(Run(samples[:2], samples[3:], recipe, broken.output), CPU, kill, print)
    with pytest.raises(UserError, match="other data or settings"):
        train(replace(broken, start=whole.output), CPU, kill, print)
    steps = []
    assert train(broken, CPU, steps.append, print) == expected
    assert len(steps) == 1
    assert not broken.checkpoint.exists()


def test_a_stage_that_is_stopped_at_its_first_check_is_not_taken_for_finished(samples, tmp_path):
    recipe = Recipe(network=PLAIN, size=(32, 32), epochs=2, batch=3, checks=2, augment="light")
    stages = Run.stages(
        [recipe, replace(recipe, epochs=1)],
        samples[:3],
        None,
        validation=samples[3:],
        output=tmp_path / "new",
    )

    def stop(message):
        if message.startswith("progress"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_stages(stages, CPU, lambda _: None, stop)
    train_stages(stages, CPU, (steps := []).append, print)
    assert [step.progress for step in steps] == [0.5, 1, 1]


def test_a_damaged_checkpoint_is_named(samples, tmp_path):
    run = Run(samples, samples, Recipe(network=PLAIN), tmp_path / "new")
    run.checkpoint.write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(UserError, match=r"new\.resume cannot be read"):
        train(run, CPU, print, print)


def test_data_on_unknown_terms_does_not_give_a_model_for_any_use(run, clinic, quick, tmp_path):
    recipe = quick(epochs=1, start="msfnet-cc0", balance="dx")
    _, _, messages = run("train", clinic, "-o", tmp_path / "new", "--recipe", recipe)
    assert read_card(tmp_path / "new").terms == "Not stated"
    assert "no folder's table has a column dx" in messages


def test_the_curves_never_replace_the_model(run, clinic, tmp_path):
    status, _, error = run("train", clinic, "-o", tmp_path / "new.svg")
    assert (status, "is for the curves" in error) == (1, True)


def test_muon_moves_the_kernels_themselves_by_an_orthogonal_step():
    kernel = torch.nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)
    objective = torch.nn.ModuleDict({"network": kernel})
    before = kernel.weight.detach().clone()
    _, muon = optimizers(objective, Recipe(optimizer="muon", weight_decay=0))
    images = torch.randn(2, 16, 9, 9, generator=torch.Generator().manual_seed(0))
    (kernel(images) ** 2 * torch.logspace(0, 1, 16)[:, None, None]).sum().backward()
    muon.step()
    gradient, step = (
        torch.linalg.svdvals(t.flatten(1)) for t in (kernel.weight.grad, kernel.weight - before)
    )
    assert gradient.max() > 5 * gradient.min()
    assert step.max() < 2 * step.min()


@pytest.mark.parametrize("recipe", ["paper", "dinov2", "ddn"])
def test_each_kind_of_recipe_trains_a_model_that_segments(
    run, request, clinic, quick, tmp_path, recipe
):
    if recipe != "paper":
        request.getfixturevalue("pretrained")
    output, settings = tmp_path / "new.safetensors", quick(base=recipe, size=[42, 56], epochs=1)
    assert run("train", clinic, "-o", output, "--recipe", settings)[0] == 0
    assert run("segment", clinic, "-o", tmp_path / "out", "--model", output)[0] == 0
    assert len(list((tmp_path / "out").rglob("*.png"))) == 4


def test_a_teacher_outlines_the_images_that_have_no_mask(clinic):
    truth = {sample.name: sample.load()[1] > 127 for sample in data.read_samples(clinic, [])}
    for mask in sorted((clinic / "masks").iterdir())[1:]:
        mask.unlink()
    samples = data.read_samples(clinic, problems := [], teacher=Segmenter.load())
    assert ([sample.taught for sample in samples], problems) == ([False, True, True, True], [])
    assert min(compare(s.load()[1] > 127, truth[s.name]).dice for s in samples) > 0.75
    assert not any(sample.taught for sample in data.hold_out([(clinic, samples)])[1])


def test_a_models_own_masks_are_not_taken_as_truth(run, clinic, quick, tmp_path):
    shutil.rmtree(clinic / "masks")
    run("segment", clinic / "images", "-o", clinic / "masks")
    status, _, error = run("train", clinic, "-o", tmp_path / "new", "--recipe", quick())
    assert (status, "only a model's mask" in error) == (1, True)


def test_stages_follow_each_other_and_the_model_inherits_its_teachers_licence(
    run, clinic, synthetic, quick, tmp_path
):
    (archive := tmp_path / "archive").mkdir()
    shutil.copy(max((synthetic / "images").iterdir()), archive)
    teacher = Model.load(library.locate("msfnet"))
    teacher.card = replace(teacher.card, size=(32, 48), sources=["Theirs"], licence=NON_COMMERCIAL)
    (tmp_path / "teacher").write_bytes(teacher.to_bytes())
    recipe = quick(start="msfnet", epochs=0.2, sources=["Ours"], licence="CC0")
    with recipe.open("a") as file:
        file.write(f"\n[[stages]]\nteacher = '{tmp_path / 'teacher'}'\n[[stages]]\nsize = [48, 64]")
    (folder := tmp_path / "out").mkdir()
    status, _, messages = run("train", clinic, archive, "-o", folder / "new", "--recipe", recipe)
    card = read_card(folder / "new")
    assert (status, messages.count("progress 1 ")) == (0, 2)
    assert (card.size, card.outlines, card.licence) == ((48, 64), 3, NON_COMMERCIAL)
    assert card.parent == model_hash(library.locate("msfnet"))
    assert {"ISIC 2017", "Ours", "Theirs"} <= set(card.sources)
    assert sorted(path.name for path in folder.iterdir()) == ["new", "new.svg"]


def test_a_diagnosis_four_times_as_rare_is_drawn_twice_as_often(tmp_path):
    rows = [f"{n},{'bcc' if n < 2 else 'nv'}" for n in range(10)]
    (tmp_path / "metadata.csv").write_text("\n".join(["image_id,dx", *rows]))
    samples = [Sample(f"images/{n}.jpg", tmp_path) for n in range(10)]
    weights = [sample.weight for sample in data.balanced(tmp_path, samples, "dx")]
    assert weights == pytest.approx([10 / 6] * 2 + [5 / 6] * 8)


def test_the_threshold_makes_the_median_outline_as_large_as_its_mask():
    def drawn(radius):
        mask = disc(radius=radius).to_mask().astype(np.uint8) * 255
        return Sample("", np.dstack([mask] * 4))

    # The logits fall by 1 every 4 pixels, through 0 at a radius of 60.
    samples, card = [drawn(56)] * 3 + [drawn(100)] * 2, Card("msfnet", {}, (150, 200))
    assert unbiased_threshold(lambda _: cone()[None], card, samples)[0] == 1


def test_the_border_loss_tells_a_smooth_blob_from_a_notched_border():
    target = torch.from_numpy(disc().to_mask()).float()[None]
    notched = target.clone()
    notched[:, ::6] *= torch.from_numpy(disc(radius=54).to_mask())[::6]
    assert (
        border_loss(20 * notched - 10, notched)
        < 0.01
        < 0.3
        < border_loss(20 * target - 10, notched)
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_learns_on_cuda(run, synthetic, quick, tmp_path):
    output = tmp_path / "new.safetensors"
    assert (
        run("train", synthetic, "-o", output, "--recipe", quick(epochs=30), "--device", "cuda")[0]
        == 0
    )
    assert read_card(output).scores["val_jaccard"] > 0.6


def test_two_processes_train_through_the_stages_together(clinic, quick, tmp_path):
    recipe = quick(optimizer="muon", batch=2)
    recipe.write_text(recipe.read_text() + "\n[[stages]]\n[[stages]]")
    torchrun = "-m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1"
    command = f"{torchrun} -m dermotrace.app.cli train -o out/new --minutes=0.002 --device=cpu"
    trained = subprocess.run(
        [sys.executable, *command.split(), clinic, "--recipe", recipe],
        capture_output=True,
        text=True,
        check=True,
        timeout=240,
        cwd=tmp_path,
    )
    assert (trained.stdout.count("validation Jaccard"), trained.stderr.count("Stage ")) == (1, 2)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["new", "new.svg"]


def test_two_ranks_share_out_segment(run, images, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        assert "Wrote 2 masks" in run("segment", images, "-o", tmp_path / "out")[1]
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_an_exported_dataset_is_trained_on_with_its_own_split(run, wide_clinic, tmp_path):
    run("export", wide_clinic, "--reader", "Ann", "--format", "dataset", "-o", tmp_path / "set")
    samples = data.read_samples(tmp_path / "set", [])
    (training,), held = data.hold_out([(tmp_path / "set", samples)])
    assert (len(training), len(held)) == (13, 8)


def test_isics_folders_are_read_as_downloaded(clinic):
    shutil.move(clinic / "images", clinic / "ISIC2018_Task1-2_Training_Input")
    shutil.move(clinic / "masks", clinic / "ISIC2018_Task1_Training_GroundTruth")
    assert (
        len(data.read_samples(clinic, []))
        == len(data.read_samples(next(clinic.glob("*Input")), []))
        == 4
    )


def test_a_weight_keeps_a_small_source_from_being_drowned(tmp_path):
    many, few = (
        [Sample("", np.full((8, 8, 4), value, np.uint8))] * n for value, n in ((0, 90), (255, 10))
    )
    samples = data.weighted([(data.Source.parse("a=3"), many), (data.Source.parse("b"), few)])
    batches = Batches(samples, Recipe(size=(32, 32), batch=10, augment="light"), None, 0, 0)
    assert np.mean([batches[step]["masks"].numpy() for step in range(10)]) / 255 == pytest.approx(
        0.25, abs=0.011
    )


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_a_view_keeps_the_mask_on_its_lesion(name):
    mask = disc(150, 120).to_mask().astype(np.uint8) * 255
    image = np.where(mask[..., None], (60, 40, 30), (220, 190, 170)).astype(np.uint8)
    rng = np.random.default_rng(0)
    views = [AUGMENTATIONS[name](image, mask, (96, 128), rng) for _ in range(30)]
    kept = [(view, target) for view, target in views if (target > 200).mean() > 0.02]
    assert len(kept) >= 27  # a few are meant to show plain skin
    for view, target in kept:
        assert np.median(view[target > 200]) < 0.8 * np.percentile(view[target < 50], 90)


def test_a_staircase_counts_as_traced_and_a_smooth_border_as_drawn():
    mask = disc().to_mask().astype(np.uint8) * 255
    assert not is_traced(mask)
    assert is_traced(np.kron(mask[::8, ::8], np.ones((8, 8), np.uint8)))


def test_recipes_load_and_a_wrong_setting_is_named(quick):
    assert {load_stages(path.stem)[0].arch for path in FOLDER.glob("*.toml")} == {
        "msfnet",
        "ddn",
        "dinov2",
    }
    paper = load_recipe("paper")
    assert (paper.size, paper.rate_share(255 / 300), paper.rate_share(257 / 300)) == (
        (224, 300),
        1,
        0.5,
    )
    with pytest.raises(UserError, match="no setting called epoch"):
        load_recipe(str(quick(epoch=3)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("batch = 2.5", "batch must be a whole number above 0"),
        ("epochs = inf", "epochs must be a number above 0"),
        ("size = [40.5, 48]", "size must be"),
        ("size = [3000, 3000]", "from 32 to 2048"),
        ("context = 0.5", "context must be a number of 1 or more"),
        ("strength = 'a'", "strength must be a number from 0 to 1"),
        ("licence = 3", "licence must be text"),
        ("flips = 'no'", "flips must be true or false"),
        ("network = 3", r"under \[network"),
        ("stages = 3", "each stage must begin"),
        ("[[stages]]\n[[stages]]\narch = 'ddn'", "the same arch"),
    ],
)
def test_a_wrong_value_in_a_recipe_is_named_before_any_work(tmp_path, text, cause):
    (path := tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_stages(str(path))
