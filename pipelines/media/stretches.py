"""Where a long video is cut, so that several workers can share it. The cuts depend on the file alone."""

import itertools
import math
from dataclasses import dataclass, replace

from pipelines.media.container import VideoFile
from pipelines.media.demand import Stamp
from pipelines.media.timeline import EntryPoint, Timeline, read_head

STRETCH_FRAMES = 1000
"""A stretch runs to the first key frame after so many."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """The default is the whole file."""

    first: int = 0
    """The number of its first frame, and `start` is that frame's time."""
    start: float = 0.0
    previous: float | None = None
    """The time of the frame before."""
    entry: EntryPoint | None = None
    end: int | None = None
    """The next stretch's `first`, and `end_time` is its `start`."""
    end_time: float | None = None
    size: int = 0
    """In bytes."""


class _Hops:
    """Wants no frame, and lets the timeline skip to where the next cut may lie."""

    def __init__(self) -> None:
        self.due = STRETCH_FRAMES
        self.times: dict[int, float] = {}
        self.last = 0

    def wants(self, stamp: Stamp) -> bool:
        self.times[stamp.number], self.last = stamp.time, stamp.number
        self.times.pop(stamp.number - 100, None)
        return False

    def next_needed(self) -> tuple[float, float]:
        return self.due, math.inf


def find_stretches(video: VideoFile, size: int) -> list[Stretch]:
    """From the packets alone. A file that can't be trusted to seek is one stretch."""
    head, rest, trusted = read_head(video)
    stretches, hops = [Stretch()], _Hops()
    for run in Timeline(video, hops).runs(itertools.chain(head, rest)) if trusted else ():
        for coded in run:
            if coded.entry and coded.stamp and coded.stamp.number >= hops.due:
                number, time = coded.stamp
                stretches.append(Stretch(number, time, hops.times.get(number - 1), coded.entry))
                hops.due = number + STRETCH_FRAMES
    if len(stretches) > 1 and hops.last < stretches[-1].first + STRETCH_FRAMES // 4:
        stretches.pop()
    positions = [one.entry.position if one.entry else 0 for one in stretches]
    ends = [*((one.first, one.start) for one in stretches[1:]), (None, None)]
    return [
        replace(one, end=end, end_time=time, size=max(after - position, 0))
        for one, (end, time), position, after in zip(
            stretches, ends, positions, [*positions[1:], size], strict=True
        )
    ]
