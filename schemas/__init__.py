"""What a data set stores, and how to read it."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
