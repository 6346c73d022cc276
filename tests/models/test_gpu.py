"""The paths that only a graphics card takes: on the stand-in, and on a real one if present."""

import os
import re
import socket
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from stand_in_gpu import StandInGpu
from torch import nn

from dermotrace.app import device_checks
from dermotrace.core import compare, read_image
from dermotrace.models import Segmenter, library
from dermotrace.models.card import Card, read_card
from dermotrace.models.devices import (
    CPU,
    GpuFailed,
    choose_device,
    inference_dtype,
    process_backend,
)
from dermotrace.models.encoders import ENCODERS
from dermotrace.models.model import Model
from dermotrace.models.nets import build
from dermotrace.models.nets.contract import Network
from dermotrace.models.runtime import Runtime
from dermotrace.models.training.loop import Loop
from dermotrace.models.training.recipe import Recipe
from dermotrace.models.training.samples import Sample
from dermotrace.models.tuning.finetune import tune
from dermotrace.models.tuning.outcome import Request

import making
from making import FIRST, write_recipe

SMALL = {
    "msfnet": {"rates": [1, 2]},
    "ddn": {"depths": [1, 1, 1, 1], "width": 8},
    "dinov2": {"rank": 2},
}
REAL = pytest.param(
    "real", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture
def stand_in():
    with StandInGpu().installed() as gpu:
        yield gpu


@pytest.fixture(params=SMALL)
def small_model(request, tmp_path):
    """Each network with random weights, so that no download is needed."""
    torch.manual_seed(0)
    if request.param != "msfnet":
        transformers = pytest.importorskip("transformers")
    if request.param == "dinov2":
        narrow = transformers.Dinov2Config(hidden_size=16, num_attention_heads=2, patch_size=14)
        transformers.Dinov2Model(narrow).save_pretrained(ENCODERS["dinov2"].folder)
    network = build(request.param, SMALL[request.param])
    model = Model(network, Card(request.param, SMALL[request.param], (42, 56)))
    (path := tmp_path / f"small-{request.param}.safetensors").write_bytes(model.to_bytes())
    return path


@pytest.fixture(params=["stand-in", REAL])
def card(request, monkeypatch):
    """Either kind of card, with the network cut."""
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield request.getfixturevalue("stand_in") if request.param == "stand-in" else None
    assert attempts == []


def learnt_on(gpu):
    """The stand-in's cards on which gradients were computed."""
    return {card for card, kernel in gpu.kernels if kernel == "convolution_backward"}


def test_the_stand_in_refuses_what_a_card_refuses(stand_in):
    x = torch.ones(3, device="cuda")
    for other in (torch.ones(3), torch.ones(3).to("cuda:1")):
        with pytest.raises(RuntimeError, match="same device"):
            x + other
    with pytest.raises(TypeError, match="numpy"):
        x.numpy()
    for slip in (lambda: x.sum().item(), x.cpu, x.nonzero, lambda: x.new_tensor([1.0])):
        with (
            pytest.raises(RuntimeError, match="capturing"),
            torch.cuda.graph(torch.cuda.CUDAGraph()),
        ):
            slip()
    stand_in.memory = 1000
    with pytest.raises(torch.OutOfMemoryError):
        x.repeat(100)


def test_the_stand_in_replays_kernels_alone_and_has_a_current_card_for_each_thread(stand_in):
    x, graph, seen = torch.ones(2, device="cuda"), torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        doubled = 2 * x
    assert doubled.isnan().all()
    x.fill_(4)
    graph.replay()
    assert doubled.tolist() == [8, 8]
    torch.cuda.set_device(1)
    thread = threading.Thread(target=lambda: seen.append(torch.ones(1).to("cuda").device.index))
    thread.start()
    thread.join()
    assert (seen, torch.ones(1).to("cuda").device.index) == ([0], 1)


def test_every_network_answers_on_a_card_as_on_the_cpu_at_each_replay(small_model, card):
    network = Model.load(small_model).network
    gpu, cpu = Runtime(network, choose_device()), Runtime(network, CPU)
    for views in np.random.default_rng(0).integers(0, 256, (2, 1, 42, 56, 3), np.uint8):
        expected = cpu(views)
        assert np.abs(gpu(views) - expected).mean() < 0.05 * np.abs(expected).mean() + 0.005
    assert not card or card.replays == 2


def test_the_bundled_model_outlines_on_a_card_as_on_the_cpu(images, card):
    gpu, cpu = Segmenter.load(), Segmenter.load(device="cpu")
    masks = (model.propose_file(images / FIRST).outline.to_mask() for model in (gpu, cpu))
    assert compare(*masks).dice > 0.99
    assert (gpu.device, gpu.notice) == ("cuda", "")


def test_every_network_trains_as_a_pupil_and_as_a_teacher(small_model, card, run, clinic, tmp_path):
    output = tmp_path / "new.safetensors"
    arch = read_card(small_model).arch
    recipe = write_recipe(
        tmp_path, base=None, arch=arch, teacher=str(small_model), epochs=1, batch=2
    )
    status, _, error = run("train", clinic, "-o", output, "--recipe", recipe, "--from", small_model)
    assert status == 0, error
    before, after = (Model.load(path).network.own_weights() for path in (small_model, output))
    assert sum(not torch.equal(before[name], after[name]) for name in before) > len(before) / 2
    assert not card or learnt_on(card) == {0}


class Tiny(Network):
    """A few layers of each kind, for what does not depend on the network."""

    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Conv2d(3, 8, 1), nn.BatchNorm2d(8)
        self.hidden, self.last = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(8, 1, 1)

    def forward(self, images):
        return self.last(self.hidden(self.norm(self.first(images))))[:, 0].float()

    def coarse_features(self):
        return self.hidden, 8


def tiny_loop(device="cuda", teacher=None, **settings):
    torch.manual_seed(0)
    sample = Sample("", np.random.default_rng(0).integers(0, 256, (32, 32, 4), np.uint8))
    recipe = Recipe(size=(32, 32), batch=2, epochs=8, augment="light", **settings)
    return Loop(Tiny(), [sample], recipe, choose_device(device), teacher=teacher)


@pytest.fixture
def older_card():
    with StandInGpu(capability=(7, 0)).installed() as gpu:
        yield gpu


@pytest.mark.parametrize("gpu", [StandInGpu(capability=(7, 0)), StandInGpu("mps")])
def test_an_older_card_and_a_mac_train_too(gpu, run, clinic, tmp_path):
    recipe = write_recipe(tmp_path, epochs=0.5, batch=2)
    with gpu.installed():
        status, _, error = run(
            "train", clinic, "-o", tmp_path / "new", "--recipe", recipe, "--device", gpu.kind
        )
    assert (status, learnt_on(gpu)) == (0, {0}), error


def test_a_mac_is_used_by_one_thread_even_with_a_teacher():
    teacher = Model(Tiny(), Card("tiny", {}, (32, 32)))
    with StandInGpu("mps").installed() as gpu:
        assert len(list(tiny_loop("mps", teacher))) == 4
    assert gpu.threads == {threading.get_ident()}


def test_an_overflow_in_one_gradient_costs_an_older_card_one_step_and_no_weights(older_card):
    loop = tiny_loop(optimizer="muon")
    kernel, steps = loop.network.hidden.weight, iter(loop)
    before, scale = kernel.detach().clone(), loop.scaler.get_scale()
    with loop.network.first.weight.register_hook(lambda gradient: gradient * torch.nan):
        next(steps)
    assert (torch.equal(kernel, before), loop.scaler.get_scale()) == (True, scale / 2)
    list(steps)
    assert kernel.isfinite().all()
    assert not torch.equal(kernel, before)
    (resumed := tiny_loop(optimizer="muon")).restore(loop.state())
    assert resumed.scaler.get_scale() == loop.scaler.get_scale() < scale


def test_an_older_card_whose_answers_overflow_does_not_train_on(older_card):
    loop = tiny_loop()
    loop.network.first.weight.data.fill_(1e5)
    with pytest.raises(GpuFailed, match="half precision"):
        list(loop)


def test_a_variance_beyond_half_precision_still_counts_on_a_card(card):
    torch.manual_seed(0)
    network, views = Tiny(), np.full((1, 8, 8, 3), 255, np.uint8)
    network.first.weight.data *= 1e3
    network.norm.running_var.fill_(1e6)
    expected = network.eval()(torch.ones(1, 3, 8, 8)).detach().cpu().numpy()
    assert Runtime(network, choose_device())(views) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("capability", "name", "dtype"),
    [
        ((6, 1), "NVIDIA GeForce GTX 1080", torch.float32),
        ((7, 5), "NVIDIA GeForce GTX 1660 Ti", torch.float32),
        ((7, 5), "Tesla T4", torch.float16),
        ((8, 9), "NVIDIA GeForce RTX 4070", torch.float16),
    ],
)
def test_only_a_card_with_tensor_cores_uses_half_precision(capability, name, dtype):
    with StandInGpu(capability=capability, name=name).installed():
        assert inference_dtype(choose_device()) == dtype


@pytest.mark.parametrize(
    ("built", "processes", "used"), [(True, 2, True), (True, 3, False), (False, 2, False)]
)
def test_nccl_is_used_where_it_exists_and_each_process_has_a_card(
    stand_in, monkeypatch, built, processes, used
):
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: built)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
    assert ("nccl" in process_backend(choose_device())) == used


def test_under_torchrun_every_thread_of_segment_uses_the_ranks_own_card(
    stand_in, run, clinic, tmp_path, monkeypatch
):
    for name, value in {"WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    status, output, error = run("segment", clinic / "images", "-o", tmp_path / "out")
    assert (status, "Wrote 2 masks" in output, "processor" in error) == (0, True, False)
    assert {card for card, _ in stand_in.kernels} == {1}


@pytest.mark.parametrize("spare", [-3e6, 1e5], ids=["while loading", "while outlining"])
def test_a_full_card_leaves_the_outlining_to_the_cpu(stand_in, images, spare):
    pixels = read_image(images / FIRST).pixels
    first = Segmenter.load()
    stand_in.memory = 2 * stand_in.used[first.place.index] + spare
    model = Segmenter.load()
    assert model.device == ("cuda" if spare > 0 else "cpu")
    assert model.propose(pixels).outline == Segmenter.load(device="cpu").propose(pixels).outline
    assert (model.device, "ran out of memory" in model.notice) == ("cpu", True)


def test_a_full_card_stops_train_with_advice(stand_in, run, clinic, tmp_path):
    stand_in.memory = 3e7
    status, _, error = run(
        "train", clinic, "-o", tmp_path / "new", "--recipe", write_recipe(tmp_path)
    )
    assert (status, "ran out of memory" in error, "--device cpu" in error) == (1, True, True)


@pytest.fixture
def own_process_too(card, monkeypatch):
    """Puts the processes that the test starts on the same kind of card, and keeps them brief."""
    monkeypatch.setattr(device_checks, "TIMING_SECONDS", 0.01)
    monkeypatch.setattr(device_checks, "TRAINING_SECONDS", 0.01)
    if card:
        support = Path(making.__file__).parent
        folders = support, support / "child", *filter(None, [os.environ.get("PYTHONPATH")])
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))


def test_every_network_is_fine_tuned_on_a_card_in_the_buttons_own_process(
    small_model, own_process_too, tmp_path, monkeypatch
):
    monkeypatch.setattr(device_checks, "TRAINING_SECONDS", 1.0)
    library.use(library.take_in(small_model.read_bytes(), library.ADDED, "small").name)
    assert "steps on cuda" in device_checks.finetune(tmp_path / "clinic")


def test_a_thorough_doctor_proves_the_card_without_qt(own_process_too, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6", None)
    monkeypatch.setattr(device_checks, "finetune", lambda _: ", as tested above")
    status, report, _ = run("doctor", "--thorough")
    assert status == 0, report
    assert re.search(r"Against the CPU: +ok, Dice (0.99|1.00)", report)
    assert re.search(r"Speed: +ok, .* on cuda, against .* in plain fp32", report)
    assert "Fine-tuning:" in report


def test_a_full_card_leaves_a_fine_tune_to_the_cpu(stand_in, wide_clinic, tmp_path):
    model = Model.load(library.locate())
    model.card = replace(model.card, size=(32, 48), zoom=False)
    library.use(library.take_in(model.to_bytes(), library.ADDED, "small").name)
    stand_in.memory = 2.5e7  # enough to outline, but not to learn
    outcome = tune(Request((wide_clinic,), "Ann", seconds=0.01))
    assert (outcome.device, outcome.checked > 0) == ("cpu", True)
