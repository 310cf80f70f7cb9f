"""Progress on any runner: workers leave empty files whose names are counts."""

import time
import uuid

from pipelines.jobs.files import work_url
from schemas import storage

TICKS = "ticks"
_TICK_SECONDS = 0.5, 5
"""On a local disk and on a remote store."""


class Ticker:
    def __init__(self, output: str) -> None:
        self._output = output
        self._sources = self._frames = 0
        self._last = time.monotonic()

    def add(self, frames: int = 0, sources: int = 0) -> None:
        self._sources += sources
        self._frames += frames
        if time.monotonic() - self._last > tick_seconds(self._output):
            self.flush()

    def flush(self) -> None:
        name = f"{TICKS}/{uuid.uuid4().hex}-{self._sources}-{self._frames}.tick"
        storage.write(work_url(self._output, name), b"")
        self._sources = self._frames = 0
        self._last = time.monotonic()


def tick_seconds(output: str) -> float:
    return _TICK_SECONDS[not storage.is_local(output)]
