"""Progress and signs of life on any runner: each started bundle keeps one empty file, named by its counts.

A worker replaces its own file, so the driver only ever lists the folder.
"""

import re
from dataclasses import astuple, dataclass

from pipelines.jobs.files import OURS, work_url
from schemas import storage

TICKS = "ticks"
_NAME = re.compile(r"([0-9a-f]{32})-(\d+)-(\d+)-(\d+)-([01])\.tick")
_TICK_SECONDS = 0.5, 5
"""On a local disk and on a remote store."""


@dataclass(frozen=True, slots=True, order=True)
class Tick:
    bundle: str
    time: int
    """The worker's, in milliseconds. It only tells a later tick from an earlier one."""
    sources: int
    frames: int
    finished: int

    def url(self, output: str) -> str:
        return work_url(output, f"{TICKS}/{'-'.join(map(str, astuple(self)))}.tick")


def read_ticks(output: str) -> dict[str, Tick]:
    """The latest of each bundle."""
    names = (_NAME.fullmatch(entry.path) for entry in storage.list_files(work_url(output, TICKS)))
    ticks = sorted(Tick(name[1], *map(int, name.groups()[1:])) for name in names if name)
    return {tick.bundle: tick for tick in ticks}


def remove_ticks(output: str) -> None:
    names = [entry.path for entry in storage.list_files(work_url(output, TICKS))]
    storage.remove_many(work_url(output, f"{TICKS}/{name}") for name in names if OURS.fullmatch(name))


def tick_seconds(output: str) -> float:
    return _TICK_SECONDS[not storage.is_local(output)]
