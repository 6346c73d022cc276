"""The networks, their training and the user's library of models. It uses no Qt."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that the window shows before torch loads.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
