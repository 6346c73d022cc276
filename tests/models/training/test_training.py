import json
import shutil
import subprocess
import sys
import xml.etree.ElementTree as xml

import numpy as np
import pytest
import torch

from dermotrace.core import UserError
from dermotrace.models.card import read_card
from dermotrace.models.training import data
from dermotrace.models.training.augment import AUGMENTATIONS
from dermotrace.models.training.batches import Batches
from dermotrace.models.training.optimizers import optimizers
from dermotrace.models.training.recipe import FOLDER, Recipe, load_recipe
from dermotrace.models.training.run import Run, train
from dermotrace.models.training.samples import Sample, is_traced

from making import disc

CPU = torch.device("cpu")


@pytest.fixture
def quick(tmp_path):
    def write(base="msfnet", **settings):
        lines = {"base": base, "size": [32, 48], "epochs": 2, "batch": 4, "checks": 2} | settings
        (path := tmp_path / "quick.toml").write_text(
            "\n".join(f"{k} = {json.dumps(v)}" for k, v in lines.items())
        )
        return path

    return write


def test_training_from_scratch_learns_and_plots_its_curves(run, synthetic, quick, tmp_path):
    output = tmp_path / "new.safetensors"
    status, _, _ = run(
        "train", synthetic, "-o", output, "--recipe", quick(epochs=16, augment="light", rate=5e-3)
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
        0.02,
        "--recipe",
        quick(epochs=1e9),
    )
    assert "progress 1 " in messages
    assert messages.count("is also a training image") == 4
    assert read_card(output).parent


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_killed_run_resumes_to_the_same_weights(synthetic, quick, tmp_path, optimizer):
    samples = data.read_samples(synthetic, [])
    recipe = load_recipe(str(quick(checks=3, epochs=1, optimizer=optimizer)))

    def kill(step):
        if step.progress > 0.7:
            raise KeyboardInterrupt

    whole, broken = (Run(samples[:20], samples[20:], recipe, tmp_path / name) for name in "ab")
    expected = train(whole, CPU, lambda _: None, print)
    with pytest.raises(KeyboardInterrupt):
        train(broken, CPU, kill, print)
    with pytest.raises(UserError, match="other data or settings"):
        train(Run(samples[:9], samples[20:], recipe, broken.output), CPU, kill, print)
    steps = []
    assert train(broken, CPU, steps.append, print) == expected
    assert len(steps) < 5
    assert not broken.checkpoint.exists()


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


@pytest.mark.parametrize("recipe", ["paper", "distil", "distil-small", "dinov2", "ddn"])
def test_each_kind_of_recipe_trains_a_model_that_segments(
    run, request, clinic, quick, tmp_path, recipe
):
    if recipe != "paper":
        request.getfixturevalue("pretrained")
    output = tmp_path / "new.safetensors"
    assert (
        run("train", clinic, "-o", output, "--recipe", quick(recipe, size=[56, 70], epochs=1))[0]
        == 0
    )
    assert run("segment", clinic, "-o", tmp_path / "out", "--model", output)[0] == 0
    assert len(list((tmp_path / "out").rglob("*.png"))) == 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_learns_on_cuda(run, synthetic, quick, tmp_path):
    output = tmp_path / "new.safetensors"
    assert (
        run("train", synthetic, "-o", output, "--recipe", quick(epochs=30), "--device", "cuda")[0]
        == 0
    )
    assert read_card(output).scores["val_jaccard"] > 0.6


def test_two_processes_train_and_share_out_segment(clinic, quick, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    command, output = [*torchrun, "-m", "dermotrace.app.cli"], tmp_path / "new.safetensors"
    options = {"capture_output": True, "text": True, "check": True, "timeout": 240, "cwd": tmp_path}
    trained = subprocess.run(
        [
            *command,
            "train",
            clinic,
            "-o",
            output,
            "--recipe",
            quick(optimizer="muon"),
            "--minutes=0.03",
            "--device=cpu",
        ],
        **options,
    )
    assert trained.stdout.count("validation Jaccard") == 1
    outlined = subprocess.run(
        [*command, "segment", clinic / "images", "-o", "out", "--model", output], **options
    )
    assert outlined.stdout.count("Wrote 2 masks") == 2
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_an_exported_dataset_is_trained_on_with_its_own_split(run, wide_clinic, tmp_path):
    run("export", wide_clinic, "--reader", "Ann", "--format", "dataset", "-o", tmp_path / "set")
    training, held = data.hold_out(tmp_path / "set", data.read_samples(tmp_path / "set", []))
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
    for seed in range(20):
        view, target = AUGMENTATIONS[name](image, mask, (96, 128), np.random.default_rng(seed))
        assert not target.any() or np.median(view[target > 200]) < 0.8 * np.percentile(
            view[target < 50], 90
        )


def test_a_staircase_counts_as_traced_and_a_smooth_border_as_drawn():
    mask = disc().to_mask().astype(np.uint8) * 255
    assert not is_traced(mask)
    assert is_traced(np.kron(mask[::8, ::8], np.ones((8, 8), np.uint8)))


def test_recipes_load_and_a_wrong_setting_is_named(quick):
    assert {load_recipe(path.stem).arch for path in FOLDER.glob("*.toml")} == {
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
