"""The rows of speed.py that time one forward pass, beside plain torch and ONNX Runtime."""

import warnings
from functools import partial
from importlib.util import find_spec
from unittest import mock

import numpy as np
import torch

from dermotrace.models import Segmenter, runtime
from dermotrace.models.devices import CPU
from dermotrace.models.nets.contract import network_input

REPEATS = 25


@torch.inference_mode()
def plain(network, views, device):
    return network(network_input(torch.from_numpy(views), device).contiguous()).cpu()


def onnx_runtime(network, views, file):
    import onnxruntime

    images = network_input(torch.from_numpy(views), CPU).contiguous()
    with warnings.catch_warnings(action="ignore"):  # that the sizes become constants
        torch.onnx.export(network, (images,), file, dynamo=False, input_names=["images"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file, options)
    return partial(session.run, None, {"images": images.numpy()})


def measure(timed, scratch):
    """Each row's name, our time, the peer and its time."""
    model = Segmenter.load().model
    for device in map(torch.device, ["cpu", *["cuda"] * torch.cuda.is_available()]):
        network, on_cpu = model.copy().network.eval().to(device), device == CPU
        shapes = [(1, *model.card.size), (1, 224, 300), *[(16, 224, 300)] * (not on_cpu)]
        precisions = [runtime.inference_dtype(device), *[torch.float32] * on_cpu]
        for shape in shapes:
            views = np.zeros((*shape, 3), np.uint8)
            baseline = timed(partial(plain, network, views, device), REPEATS)
            for precision in dict.fromkeys(precisions):
                with mock.patch.object(runtime, "inference_dtype", return_value=precision):
                    ours = timed(partial(runtime.Runtime(model.network, device), views), REPEATS)
                what = f"Forward pass, {'×'.join(map(str, shape))}, {device} {str(precision)[6:]}"
                yield what, ours, "plain torch", baseline
                if on_cpu and precision == torch.float32 and find_spec("onnxruntime"):
                    peer = onnx_runtime(network, views, str(scratch / "network.onnx"))
                    yield "The same", ours, "ONNX Runtime", timed(peer, REPEATS)
