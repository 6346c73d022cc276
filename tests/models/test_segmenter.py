import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from dermotrace.core import Outline, UserError, compare, read_image, read_mask
from dermotrace.core.editing.proposal import NEEDS_A_LOOK
from dermotrace.models import Segmenter, library, segmenter
from dermotrace.models.devices import CPU
from dermotrace.models.encoders import ENCODERS
from dermotrace.models.nets.contract import network_input

from making import FIRST


@pytest.fixture
def pixels(images):
    return read_image(images / FIRST).pixels


def dice(a, b):
    return compare(a.outline.to_mask(), b.outline.to_mask()).dice


def test_the_python_names_do_the_whole_job(clinic, pixels):
    proposal = Segmenter.load().propose(pixels)
    assert (
        compare(
            proposal.outline.to_mask(),
            read_mask(clinic / "masks" / "synthetic_01_segmentation.png"),
        ).dice
        > 0.8
    )
    assert 0.5 < proposal.confidence <= 1
    assert proposal.through([(312.5, 150.0)]).distance((312.5, 150.0)) < 0.01
    assert Outline.from_mask(proposal.outline.to_mask()).size == (400, 300)


def test_a_portrait_frame_gets_the_same_outline_turned(pixels):
    model = Segmenter.load()
    turned = model.propose(pixels.transpose(1, 0, 2)).outline.to_mask()
    assert compare(turned.T, model.propose(pixels).outline.to_mask()).dice > 0.999


@pytest.mark.parametrize("colour", [(226, 184, 164), (150, 105, 80)])
def test_plain_skin_gets_no_confident_outline(colour):
    skin = (np.random.default_rng(0).normal(0, 3, (300, 400, 3)) + colour).astype(np.uint8)
    assert Segmenter.load().propose(skin).confidence < NEEDS_A_LOOK / 2


def test_wrong_pixels_get_an_error_that_says_what_is_wanted():
    with pytest.raises(ValueError, match="uint8, height × width × 3"):
        Segmenter.load().propose(np.zeros((3, 64, 64), np.float32))


def test_the_fast_path_agrees_with_plain_fp32(real_data):
    fast = Segmenter.load(device="cpu")
    plain = Segmenter.load(device="cpu")
    plain.run = torch.inference_mode()(
        lambda views: plain.model.network(network_input(torch.from_numpy(views), CPU)).numpy()
    )
    paths = sorted((real_data / "isic2017" / "val" / "images").iterdir())[::5]
    assert (
        np.mean([dice(fast.propose_file(path), plain.propose_file(path)) for path in paths])
        >= 0.995
    )


def test_a_gpu_that_cannot_start_gives_way_to_the_cpu(pixels, monkeypatch):
    monkeypatch.setattr(segmenter, "choose_device", lambda _: torch.device("cuda", 99))
    model = Segmenter.load()
    assert (model.device, "processor" in model.notice) == ("cpu", True)
    assert not model.propose(pixels).outline.is_empty


def test_dinov2_asks_for_its_download_and_then_outlines(request, pixels, home, tmp_path):
    with pytest.raises(UserError, match=r"models get dinov2|pretrained"):
        Segmenter.load("dinov2")
    ENCODERS["dinov2"].get(request.getfixturevalue("encoders") / "dinov2")
    assert dice(Segmenter.load("dinov2").propose(pixels), Segmenter.load().propose(pixels)) > 0.85
    assert library.find("dinov2").path.stat().st_size < 5e6


def damaged(path, source):
    path.write_bytes(source.read_bytes()[:100_000])


def with_card(**changes):
    def write(path, _source):
        card = {"format": 1, "arch": "msfnet", "options": {}, "size": [96, 128]} | changes
        save_file({"weight": torch.zeros(2)}, path, {"dermotrace": json.dumps(card)})

    return write


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (damaged, "damaged"),
        (lambda path, _: torch.save({"a": 1}, path), "not a model file"),
        (lambda path, _: save_file({"weight": torch.zeros(2)}, path), "not a Dermotrace model"),
        (with_card(), "do not fit"),
        (with_card(format=3), "newer Dermotrace"),
        (with_card(size=[10**6, 10**6]), "input size"),
    ],
)
def test_a_damaged_or_foreign_model_is_refused_with_its_cause(
    run, tmp_path, other_model, write, cause
):
    write(path := tmp_path / "theirs.safetensors", other_model)
    status, _, error = run("models", "add", path)
    assert (status, cause in error, path.name in error) == (1, True, True)
    assert {entry.kind for entry in library.entries()} == {library.BUNDLED}


def test_the_bundled_models_name_their_licences_and_the_free_one_is_the_released_file():
    assert {entry.name: entry.card.terms for entry in library.entries()} == {
        "msfnet": "Non-commercial (CC BY-NC 4.0)",
        "dinov2": "Non-commercial (CC BY-NC 4.0)",
        "msfnet-cc0": "Any use (CC0)",
    }
    assert library.find("msfnet-cc0").hash == "5f352ec17fe46eda"
