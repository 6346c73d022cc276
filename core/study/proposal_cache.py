"""Proposals kept in a study's cache, so that each image is outlined once by each model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from dermotrace.core.batch import each
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import Proposed, State
from dermotrace.core.study.study import Study

METHOD = 2
"""Raise it when the same model comes to outline the same file differently."""


class Proposer(Protocol):
    hash: str

    def propose_file(self, path: Path) -> Proposal: ...


def key_of(model: str, file_key: str) -> str:
    """What names one model's proposal for one version of a file, in the caches."""
    return f"{METHOD} {model} {file_key}"


def cached(study: Study, name: str, model: str) -> Proposal | None:
    """This model's proposal for the file as it is now, if the cache has it."""
    key = _key(study, name, model)
    if not model or (logits := study.cache.get_array(key)) is None:
        return None
    proposal = Proposal(logits.astype(np.float32), study.header(name).size, model)
    study.index.remember("trust", key, lambda: _trust(proposal))  # the index may lag
    return proposal


def keep(study: Study, name: str, proposal: Proposal) -> None:
    key = _key(study, name, proposal.model)
    study.cache.put_array(key, proposal.logits.astype(np.float16))
    study.index.put("trust", key, _trust(proposal))


def propose(study: Study, name: str, segmenter: Proposer) -> Proposal:
    """The cached proposal, or else a new one, which is then cached."""
    if not (proposal := cached(study, name, segmenter.hash)):
        keep(study, name, proposal := segmenter.propose_file(study.folder / name))
    return proposal


def propose_all(
    study: Study, names: Sequence[str], segmenter: Proposer, progress: Progress
) -> list[str]:
    """Fill the cache with the proposals that the images lack. Returns problems."""
    problems: list[str] = []
    wanted = [name for name in names if not stored(study, name)]
    try:
        for _ in each(wanted, lambda name: propose(study, name, segmenter), problems, progress, 1):
            pass
    finally:
        study.index.flush()
    return problems


def stored(study: Study, name: str) -> Proposed | None:
    """The proposal that the reader worked from. A new image has none: it follows the model."""
    work = study.work(name)
    return work.last(Proposed) if work and work.state != State.NEW else None


def read_confidences(study: Study) -> None:
    """Load the confidences, after which `confidence` and `runs_off` touch no file."""
    study.index.of_kind("trust")


def confidence(study: Study, name: str, model: str) -> float | None:
    """The confidence of the stored proposal, or else of the cached one. None if neither."""
    if record := stored(study, name):
        return record.confidence
    known = _last_trust(study, name, model)
    return known[0] if known else None


def fresh_confidence(study: Study, name: str, model: str) -> float | None:
    """The confidence of this model's cached proposal, whatever the reader worked from."""
    known = study.index.of_kind("trust").get(_key(study, name, model))
    return known[0] if known else None


def runs_off(study: Study, name: str, model: str) -> bool:
    """Whether this model's proposal, if it has made one, reaches the picture's edge."""
    known = _last_trust(study, name, model)
    return bool(known and known[1])


def _trust(proposal: Proposal) -> tuple[float, bool]:
    return proposal.confidence, proposal.outline.runs_off


def _last_trust(study: Study, name: str, model: str) -> tuple[float, bool] | None:
    return study.index.of_kind("trust").get(key_of(model, study.last_file_key(name)))


def _key(study: Study, name: str, model: str) -> str:
    return key_of(model, study.file_key(name))
