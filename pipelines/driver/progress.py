"""Shows a job's progress, from the tick files that its workers leave."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from pipelines.jobs.ticks import read_ticks, remove_ticks, tick_seconds
from schemas.errors import InputError

_LOG_SECONDS = 15


@dataclass(slots=True)
class Throughput:
    sources: int = 0
    frames: int = 0
    seconds: float = 0.0
    files: int = 0
    """Unlike `sources`, it counts a file once, however many stretches it has."""

    @property
    def rate(self) -> str:
        return f"{self.frames / max(self.seconds, 1e-9):,.0f} frames/s"

    def collect(self, output: str) -> None:
        ticks = read_ticks(output).values()
        self.sources, self.frames = sum(tick.sources for tick in ticks), sum(tick.frames for tick in ticks)


@contextmanager
def watch_progress(output: str, total: int, quiet: bool) -> Iterator[Throughput]:
    """A bar on a terminal, and a line now and then in a log."""
    remove_ticks(output)  # Those of a killed build.
    throughput, stop, start = Throughput(), threading.Event(), time.monotonic()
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
    line = bar.add_task("", total=total)

    def follow() -> None:
        logged = 0.0
        while not stop.wait(tick_seconds(output)):
            with suppress(InputError, OSError):  # The job itself reports a store that fails.
                throughput.collect(output)
            throughput.seconds = time.monotonic() - start
            bar.update(
                line, completed=min(throughput.sources, total), description=throughput.rate, refresh=True
            )
            if bar.disable and throughput.seconds - logged > _LOG_SECONDS:
                console.print(f"Extracted {throughput.sources:,} of {total:,} sources, {throughput.rate}")
                logged = throughput.seconds

    follower = threading.Thread(target=follow, daemon=True)
    with bar:
        follower.start()
        try:
            yield throughput
        finally:
            stop.set()
        follower.join()
    throughput.collect(output)
    throughput.seconds = time.monotonic() - start
