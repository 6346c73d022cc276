"""The window's and the commands' tests outline the same few pictures over and over."""

import hashlib

import pytest


@pytest.fixture(scope="session")
def model_memory():
    return {}, {}


@pytest.fixture(autouse=True)
def each_answer_once(model_memory, monkeypatch):
    """The real networks, but each loaded once, and asked once about each input."""
    from dermotrace.models import Segmenter, library
    from dermotrace.models.card import model_hash
    from dermotrace.models.devices import CPU, choose_device

    (segmenters, answers), load, run = model_memory, Segmenter.load, Segmenter.run

    def load_once(name=None, device="auto"):
        path = library.locate(name)
        if choose_device(device) != CPU:
            return load(name, device)
        if (key := (path.stem, model_hash(path))) not in segmenters:
            segmenters[key] = load(name, device)
        return segmenters[key]

    def run_once(segmenter, views):
        if segmenter not in segmenters.values():
            return run(segmenter, views)
        key = segmenter.hash, views.shape, hashlib.sha256(views.tobytes()).digest()
        if key not in answers:
            answers[key] = run(segmenter, views)
        return answers[key].copy()

    monkeypatch.setattr(Segmenter, "load", staticmethod(load_once))
    monkeypatch.setattr(Segmenter, "run", run_once)
