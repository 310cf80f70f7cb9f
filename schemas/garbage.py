"""Python's garbage collector. Its settings hold for the whole process, so only commands change them."""

import atexit
import gc
import sys


def collect_rarely() -> None:
    """Walking the libraries' objects, on import and again at exit, is a tenth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch may import it, and it would list its objects as leaks.
        gc.freeze()
