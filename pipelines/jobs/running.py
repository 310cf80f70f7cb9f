"""A bundle while a worker runs it. The driver stops a job on any runner by deleting its bundles."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipelines.jobs.files import FOLDER, work_url
from pipelines.jobs.sealing import unseal
from pipelines.jobs.ticks import Tick, tick_seconds
from schemas import storage
from schemas.errors import InputError


class RunningBundle:
    """Its checks raise InterruptedError once the bundle has been deleted."""

    def __init__(self, url: str, key: bytes) -> None:
        self.url, self.output = url, output_of(url)
        self.name = url.rpartition("/")[2].removesuffix(".bundle")
        try:
            self.data = unseal(storage.read(url), key)
        except FileNotFoundError:
            raise InterruptedError("The job was cancelled.") from None
        self._sources = self._frames = 0
        self._cancelled = False
        self._last_tick: str | None = None

    def count(self, frames: int = 0, sources: int = 0) -> None:
        """It also checks for cancellation, as of the last tick."""
        self._sources += sources
        self._frames += frames
        if self._cancelled:
            raise InterruptedError("The job was cancelled.")

    def check(self) -> None:
        self._cancelled = self._cancelled or not storage.exists(self.url)
        self.count()

    def check_written(self, url: str) -> None:
        """Takes back a file that came too late for the next build to see and erase it."""
        try:
            self.check()
        except InterruptedError:
            storage.remove(url)
            raise

    def tick(self, finished: bool = False) -> None:
        tick = Tick(self.name, time.time_ns() // 10**6, self._sources, self._frames, int(finished))
        before, self._last_tick = self._last_tick, tick.url(self.output)
        storage.write(self._last_tick, b"")
        if before not in (None, self._last_tick):
            storage.remove(str(before))


@contextmanager
def running(url: str, key: bytes) -> Iterator[RunningBundle]:
    bundle, ended = RunningBundle(url, key), threading.Event()

    def keep_ticking() -> None:
        while True:
            with suppress(InputError, OSError):  # The work itself reports a cancellation, or a failing store.
                bundle.check()
                bundle.tick()
            if ended.wait(tick_seconds(bundle.output)):
                return

    ticker = threading.Thread(target=keep_ticking, daemon=True)
    ticker.start()
    try:
        yield bundle
    finally:
        ended.set()
        ticker.join()
    bundle.tick(finished=True)


def output_of(bundle_url: str) -> str:
    return bundle_url.rsplit("/", 2)[0]


def withdraw_bundles(output: str) -> None:
    """Stops every job that still works for this output, such as that of a killed driver."""
    names = [entry.path for entry in storage.list_files(storage.join(output, FOLDER))]
    storage.remove_many(work_url(output, name) for name in names if name.endswith(".bundle"))
