"""The networks, behind one contract."""

from collections.abc import Mapping
from typing import Any

from dermotrace.core.errors import UserError
from dermotrace.models.encoders import require_transformers
from dermotrace.models.nets.contract import Network


def build(arch: str, options: Mapping[str, Any]) -> Network:
    """A network by name. Only the one asked for is imported, as transformers is slow to load."""
    if arch == "msfnet":
        from dermotrace.models.nets.msfnet import MSFNet

        return MSFNet(**options)
    if arch == "ddn":
        require_transformers(arch)
        from dermotrace.models.nets.ddn import DDN

        return DDN(**options)
    if arch == "dinov2":
        require_transformers(arch)
        from dermotrace.models.nets.dinov2 import Dinov2

        return Dinov2(**options)
    raise UserError(f"There is no network called {arch}. Choose msfnet, ddn or dinov2.")
