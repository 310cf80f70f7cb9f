"""Opening media files, and telling the machine's faults from the file's."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

import numpy as np

from pipelines.rejection import Rejected
from schemas import storage


@contextmanager
def open_media(url: str, size: int = 0) -> Iterator[BufferedReader]:
    """`size` is needed for a remote file alone."""
    with reading_faults():
        file = storage.open_reader(url, size)
    with file:
        with reading_faults():
            head = file.peek(64)
        if not head:
            raise Rejected("empty_file", "it has 0 bytes")
        if head.startswith(b"version https://git-lfs"):
            raise Rejected("lfs_pointer", "it is a git-lfs pointer")
        yield file


@contextmanager
def reading_faults() -> Iterator[None]:
    """For reads of the user's media alone: an error of the system becomes a rejection that may pass."""
    try:
        yield
    except OSError as error:
        gone = isinstance(error, FileNotFoundError | NotADirectoryError)
        reason = "vanished" if gone else "out_of_memory" if error.errno == errno.ENOMEM else "no_access"
        raise Rejected(reason, error.strerror or type(error).__name__) from error


def check_memory(pixels: int) -> None:
    """Raises MemoryError if there is no room to decode so many pixels.

    Decoders often report a failed allocation as bad data, so this is asked before a file is blamed.
    """
    np.empty((32 << 20) + 8 * pixels, np.uint8)
