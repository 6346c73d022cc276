"""The domain: images, outlines, metrics and studies. It uses neither Qt nor torch."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `dermotrace --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
