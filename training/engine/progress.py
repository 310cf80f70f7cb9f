"""What a run shows while it works: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from training.results.metrics import shown
from training.results.records import Epoch

_SECONDS_BETWEEN_LINES = 10


class Display:
    def __init__(self, quiet: bool) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._last_line = time.monotonic()

    def say(self, text: str) -> None:
        self._console.print(text)
        self._last_line = time.monotonic()

    def epoch(self, fold: str, epoch: Epoch, epochs: int) -> None:
        if epoch.epoch == epochs or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            words = [f"{fold}: epoch {epoch.epoch}/{epochs}", f"loss {epoch.loss:.3f}"]
            if epoch.accuracy is not None:
                words.append(f"training {epoch.accuracy:.1%}")
            words += (f"validation {name} {shown(name, value)}" for name, value in epoch.validation.items())
            self.say(", ".join(words))

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
        """Gives the function that advances it."""
        columns = (TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
        hidden = not self._console.is_terminal
        with Progress(
            *columns, console=self._console, transient=True, refresh_per_second=2, disable=hidden
        ) as bar:
            line = bar.add_task(title, total=total, completed=done)
            yield lambda: bar.advance(line)
