"""Decoding every frame in order, for files whose packets don't tell their frames' numbers and times."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterable, Iterator

import av

from pipelines import limits
from pipelines.media.clock import Clock
from pipelines.media.container import Packet, VideoFile
from pipelines.media.demand import NEVER, Demand, Stamp
from pipelines.media.filters import deinterlaced
from pipelines.media.timeline import REORDER_FRAMES
from pipelines.rejection import Rejected

_Decoded = tuple[tuple[int | None, int], av.VideoFrame]
"""A timestamp and the number of damaged packets since the frame before, with a frame."""


def decode_all(
    video: VideoFile, packets: Iterable[Packet], demand: Demand
) -> Iterator[tuple[Stamp, av.VideoFrame]]:
    for number, (time, picture) in enumerate(_timed(video, packets)):
        limits.check_limit(number + 1, limits.FRAMES, "frames or more")
        if demand.wants(stamp := Stamp(number, time)) and picture is not None:
            yield stamp, picture
        if demand.next_needed() == NEVER:
            return


def _timed(video: VideoFile, packets: Iterable[Packet]) -> Iterator[tuple[float, av.VideoFrame | None]]:
    """Each frame's time. None stands for a lost frame, which lies in the first gap after the damage."""
    clock = Clock(video.tick, video.period)
    # These two store when a frame is decoded. A frame's dts is that of the packet that pushed it out.
    by_dts = video.reorders and video.format in ("avi", "asf")
    damaged, last, count = 0, 0.0, 0

    def decoded() -> Iterator[_Decoded]:
        nonlocal damaged
        errors, started = 0, False
        for packet in itertools.chain(packets, [None]):
            pictures = video.decode(packet)
            errors += started and pictures is None  # A capture may start between two key frames.
            for picture in pictures or ():
                yield (picture.dts if by_dts else picture.pts, errors), picture
                errors, started = 0, True
        damaged += errors

    frames = _with_sorted_times(decoded(), clock) if video.reorders and not by_dts else decoded()
    for count, ((timestamp, errors), picture) in enumerate(deinterlaced(frames), 1):  # noqa: B007
        damaged += errors
        while damaged and timestamp is None:
            damaged -= 1
            yield clock.time(None), None
        time = clock.time(timestamp)
        if damaged and (gap := round((time - last) / video.period)) > 1:
            lost = min(gap - 1, limits.FRAMES)
            yield from ((last + (time - last) * step / gap, None) for step in range(1, lost + 1))
            damaged = max(damaged - lost, 0)
        yield (last := time), picture
    if not count:
        raise Rejected("unreadable", "no frame could be decoded")
    yield from ((clock.time(None), None) for _ in range(0 if video.cut_short else damaged))


def _with_sorted_times(frames: Iterable[_Decoded], clock: Clock) -> Iterator[_Decoded]:
    """Frames leave the decoder in display order. Where pts were made up, they leave it in stored order."""
    waiting: deque[_Decoded] = deque()
    timestamps: list[int] = []

    def release(keep: int) -> Iterator[_Decoded]:
        while len(waiting) > keep:
            (timestamp, errors), picture = waiting.popleft()
            yield (None if timestamp is None else heapq.heappop(timestamps), errors), picture

    for frame in frames:
        if (timestamp := frame[0][0]) is not None:
            if clock.jumps_back(max(timestamps, default=None), timestamp, REORDER_FRAMES + 2):
                yield from release(0)
            heapq.heappush(timestamps, timestamp)
        waiting.append(frame)
        yield from release(REORDER_FRAMES)
    yield from release(0)
