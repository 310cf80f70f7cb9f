"""Encoded windows, which wait on disk until it is known whose they are."""

import os
import tempfile
from typing import Self

_MEMORY_BYTES = 16 << 20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._extents: list[tuple[int, int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, data: bytes) -> int:
        """Gives the number by which to read it."""
        self._extents.append((self._file.seek(0, os.SEEK_END), self._file.write(data)))
        return len(self._extents) - 1

    def read(self, number: int) -> bytes:
        position, size = self._extents[number]
        self._file.seek(position)
        return self._file.read(size)
