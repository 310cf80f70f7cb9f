"""Python's garbage collector. Its settings hold for the whole process, so only commands change them."""

import atexit
import gc


def collect_rarely() -> None:
    """Walking the libraries' objects, on import and again at exit, is a tenth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
