"""Progress on any runner. Workers leave empty files whose names are counts, and the driver collects them."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from pipelines.build.work import work_url
from schemas import storage
from schemas.errors import InputError

_FOLDER = "ticks"
_TICK_SECONDS = 0.5, 5
"""On a local disk and on a remote store."""
_LOG_SECONDS = 15


class Ticker:
    def __init__(self, output: str) -> None:
        self._output = output
        self._sources = self._frames = 0
        self._last = time.monotonic()

    def add(self, frames: int = 0, sources: int = 0) -> None:
        self._sources += sources
        self._frames += frames
        if time.monotonic() - self._last > _interval(self._output):
            self.flush()

    def flush(self) -> None:
        name = f"{_FOLDER}/{uuid.uuid4().hex}-{self._sources}-{self._frames}.tick"
        storage.write(work_url(self._output, name), b"")
        self._sources = self._frames = 0
        self._last = time.monotonic()


@dataclass(slots=True)
class Tally:
    sources: int = 0
    frames: int = 0
    seconds: float = 0.0

    @property
    def rate(self) -> str:
        return f"{self.frames / max(self.seconds, 1e-9):,.0f} frames/s"

    def collect(self, output: str) -> None:
        for entry in storage.list_files(work_url(output, _FOLDER)):
            if entry.path.endswith(".tick"):
                storage.remove(work_url(output, f"{_FOLDER}/{entry.path}"))
                _, sources, frames = entry.path.removesuffix(".tick").split("-")
                self.sources += int(sources)
                self.frames += int(frames)


@contextmanager
def watch_progress(output: str, total: int, quiet: bool) -> Iterator[Tally]:
    """A bar on a terminal, and a line now and then in a log."""
    Tally().collect(output)  # Those of a killed build.
    tally, stop, start = Tally(), threading.Event(), time.monotonic()
    console = Console(stderr=True, quiet=quiet, highlight=False)
    columns = (
        "Extracting",
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
    )
    bar = Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    )
    task = bar.add_task("", total=total)

    def follow() -> None:
        logged = 0.0
        while not stop.wait(_interval(output)):
            with suppress(InputError, OSError):  # The job itself reports a store that fails.
                tally.collect(output)
            tally.seconds = time.monotonic() - start
            bar.update(task, completed=min(tally.sources, total), description=tally.rate, refresh=True)
            if bar.disable and tally.seconds - logged > _LOG_SECONDS:
                console.print(f"Extracted {tally.sources:,} of {total:,} sources, {tally.rate}")
                logged = tally.seconds

    follower = threading.Thread(target=follow, daemon=True)
    with bar:
        follower.start()
        try:
            yield tally
        finally:
            stop.set()
        follower.join()
    tally.collect(output)
    tally.seconds = time.monotonic() - start


def _interval(output: str) -> float:
    return _TICK_SECONDS[not storage.is_local(output)]
