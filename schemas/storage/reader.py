"""A remote file as a seekable file object, which fetches only the blocks that are read."""

import io
import os
from typing import Any

from fsspec.caching import BlockCache

from schemas.storage import files

_BLOCK_BYTES, _BLOCKS_KEPT = 1 << 20, 16


class _RemoteFile(io.RawIOBase):
    def __init__(self, url: str, size: int) -> None:
        self._size, self._position = size, 0
        self._cache = BlockCache(
            _BLOCK_BYTES, lambda start, end: files.read(url, start, end), size, _BLOCKS_KEPT
        )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._cache._fetch(self._position, min(self._position + len(buffer), self._size))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_reader(url: str, size: int) -> io.BufferedReader:
    """`size` is the file's, as its `Entry` gives it."""
    return open(url, "rb") if files.is_local(url) else io.BufferedReader(_RemoteFile(url, size))
