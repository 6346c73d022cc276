"""The paths that only a graphics card takes: on the stand-in, and on a real one if present."""

import socket
import threading

import numpy as np
import pytest
import torch
from stand_in_gpu import StandInGpu

from dermotrace.core import compare, read_image
from dermotrace.models import Segmenter, library
from dermotrace.models.card import Card, read_card
from dermotrace.models.devices import CPU, choose_device
from dermotrace.models.model import Model
from dermotrace.models.nets import build
from dermotrace.models.runtime import Runtime

from making import FIRST, write_recipe

SMALL = {"msfnet": {}, "ddn": {"depths": [1, 1, 1, 1], "width": 8}, "dinov2": {"rank": 2}}
REAL = pytest.param(
    "real", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture
def stand_in():
    with StandInGpu().installed() as gpu:
        yield gpu


@pytest.fixture(params=SMALL)
def small_model(request, tmp_path):
    if request.param != "msfnet":
        request.getfixturevalue("pretrained")
    torch.manual_seed(0)
    network = build(request.param, SMALL[request.param])
    network.start_from_pretrained()
    model = Model(network, Card(request.param, SMALL[request.param], (42, 56)))
    (path := tmp_path / f"small-{request.param}.safetensors").write_bytes(model.to_bytes())
    return path


@pytest.fixture(params=["stand-in", REAL])
def card(request, monkeypatch):
    """Either kind of card, with the network cut. Ask for it after whatever downloads."""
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


@pytest.mark.parametrize(
    ("gpu", "optimizer"), [(StandInGpu(bf16=False), "muon"), (StandInGpu("mps"), "adamw")]
)
def test_an_older_card_and_a_mac_train_too(gpu, optimizer, run, clinic, tmp_path):
    recipe = write_recipe(tmp_path, optimizer=optimizer, epochs=1, batch=2)
    with gpu.installed():
        status, _, error = run(
            "train", clinic, "-o", tmp_path / "new", "--recipe", recipe, "--device", gpu.kind
        )
    assert (status, learnt_on(gpu)) == (0, {0}), error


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
    stand_in.memory = library.locate().stat().st_size + spare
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
