"""A network with its card, to and from one safetensors file."""

import copy
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from dermotrace.core.errors import UserError
from dermotrace.models.card import Card, read_card
from dermotrace.models.nets import build
from dermotrace.models.nets.contract import Network


@dataclass
class Model:
    network: Network
    card: Card

    @classmethod
    def load(cls, path: Path) -> "Model":
        card = read_card(path)
        weights = load_file(path)
        misfit = f"{path.name} is damaged: its weights do not fit a {card.arch} network."
        try:
            network = build(card.arch, card.options)
            if weights.keys() != network.own_weights().keys():
                raise UserError(misfit)
            network.load_state_dict(weights, strict=False)
        except (RuntimeError, TypeError, ValueError) as error:
            raise UserError(misfit) from error
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise UserError(f"{path.name} is damaged: some of its weights are not numbers.")
        return cls(network.eval(), card)

    def copy(self) -> "Model":
        return copy.deepcopy(self)

    def to_bytes(self) -> bytes:
        """Weights are in half precision, but for the vectors, whose values may exceed its range."""
        weights = {
            name: weight.to("cpu", torch.float16 if weight.ndim > 1 else weight.dtype).contiguous()
            for name, weight in self.network.own_weights().items()
        }
        return save(weights, self.card.to_metadata())
