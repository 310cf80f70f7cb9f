"""The one extraction path: from a source's frames to encoded windows of aligned faces."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
