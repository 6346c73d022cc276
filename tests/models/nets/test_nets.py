import numpy as np
import pytest
import torch

from dermotrace.models import library, runtime
from dermotrace.models.card import Card
from dermotrace.models.model import Model
from dermotrace.models.nets import build
from dermotrace.models.nets.contract import network_input
from dermotrace.models.runtime import Runtime

SMALL = {"msfnet": {}, "ddn": {"depths": [1, 1, 1, 1], "width": 8}, "dinov2": {"rank": 2}}


@pytest.fixture(params=SMALL)
def model(request):
    if request.param != "msfnet":
        request.getfixturevalue("pretrained")
    torch.manual_seed(0)
    network = build(request.param, SMALL[request.param])
    network.start_from_pretrained()
    return Model(network, Card(request.param, SMALL[request.param], (64, 64)))


@pytest.mark.parametrize(
    ("blocks", "count"),
    [
        ("", 2_788_412),
        ("sconv", 2_788_412 + 248),
        ("mff", 2_788_412 + 119_120),
        ("mdc", 2_788_412 + 477_924),
        ("sconv mff mdc", 3_385_704),
    ],
)
def test_msfnet_has_the_parameters_of_canet_and_of_each_block(blocks, count):
    network = build("msfnet", {block: block in blocks.split() for block in ("sconv", "mff", "mdc")})
    assert sum(weight.numel() for weight in network.parameters()) == count


def test_mdc_takes_three_rates_too():
    assert build("msfnet", {"rates": [1, 2, 6]})(torch.zeros(2, 3, 32, 32)).shape == (2, 32, 32)


@pytest.mark.parametrize("size", [(32, 32), (57, 75), (90, 41)])
def test_every_network_takes_any_size(model, size):
    assert model.network.eval()(torch.zeros(1, 3, *size)).shape == (1, *size)


def test_every_trainable_weight_gets_a_gradient(model):
    logits, sides = model.network.supervised(torch.randn(2, 3, 64, 64), torch.tensor([True, False]))
    sum(output.mean() for output in (logits, *sides)).backward()
    assert [
        name for name, w in model.network.named_parameters() if w.requires_grad and w.grad is None
    ] == []


def test_every_network_answers_the_same_from_its_file_and_on_the_fast_path(model, tmp_path):
    for weight in model.network.own_weights().values():
        if weight.ndim > 1:
            weight += 0.002 * torch.randn_like(weight)
    views = np.random.default_rng(0).integers(0, 256, (2, 56, 70, 3), np.uint8)
    cpu = torch.device("cpu")
    plain = model.network.eval()(network_input(torch.from_numpy(views), cpu)).detach().numpy()
    (tmp_path / "m.safetensors").write_bytes(model.to_bytes())
    fast = Runtime(Model.load(tmp_path / "m.safetensors").network, cpu)(views)
    assert np.abs(fast - plain).mean() < 0.05 * np.abs(plain).mean() + 0.005


def test_in_full_precision_the_fast_path_changes_no_number_whatever_size_came_first(monkeypatch):
    monkeypatch.setattr(runtime, "inference_dtype", lambda _: torch.float32)
    network, cpu = Model.load(library.locate("msfnet")).network.eval(), torch.device("cpu")
    fast = Runtime(network, cpu)
    for shape in ((1, 32, 32, 3), (2, 57, 75, 3)):
        views = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        plain = network(network_input(torch.from_numpy(views), cpu)).detach().numpy()
        assert fast(views) == pytest.approx(plain, abs=1e-3)
