"""Which frames of a source lie in a range."""

import bisect
import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from pipelines import limits
from pipelines.media.frame import Frame
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.sample import INSTANT
from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class FrameCount:
    """What is known of a range's frames once they are read, in one stretch or in all."""

    decoded: int
    lost: int
    """Frames that were needed and would not decode."""
    start: float
    end: float
    """The times of the first and the last frame."""
    content_hash: str

    @classmethod
    def joined(cls, counts: Sequence["FrameCount"]) -> "FrameCount":
        """From one range's counts in consecutive stretches. Raises Rejected if no frame was decoded."""
        lost = sum(count.lost for count in counts)
        if not (filled := [count for count in counts if count.decoded]):
            if lost:
                raise Rejected("unreadable", f"none of the {lost:,} frames in the range could be decoded")
            raise Rejected("bad_range", "no frame lies in the range")
        hashes = "".join(count.content_hash for count in filled)
        content_hash = hashes if len(filled) == 1 else xxhash.xxh3_128_hexdigest(hashes.encode())
        return cls(
            sum(count.decoded for count in filled), lost, filled[0].start, filled[-1].end, content_hash
        )


class SpanFrames:
    """Counts and hashes the frames of one range as they are decoded."""

    def __init__(self, media: Media, span: Span, settings: Settings) -> None:
        self._settings = settings
        self._span = span
        self.start = (span.start or 0) - INSTANT
        self.first, self.apex, self._last = _positions(media, span)
        self._numbers = range(0)
        self.times = 0.0, 0.0
        self._kept = bytearray()
        """For each frame so far, whether the frame rate asked for keeps it."""
        self._content = xxhash.xxh3_128()
        self._expected: dict[int, bool] = {}

    def has_ended(self, frame: Frame) -> bool:
        end = self._span.end
        return frame.number > self._last or (end is not None and frame.time > end - INSTANT)

    def ends_with(self, frame: Frame) -> bool:
        return frame.number == self._last

    def count(self, frame: Frame) -> None:
        """Take note of a frame in the range, before any sighting in it."""
        fps, (start, before) = self._settings.fps, self.times
        if not self._kept:
            self._numbers, start = range(frame.number, frame.number), frame.time
        ticks = (
            [math.floor((time - start + INSTANT) * fps) for time in (before, frame.time)] if fps else [0, 1]
        )
        self._kept.append(not self._kept or ticks[0] != ticks[1])
        self._numbers, self.times = range(self._numbers.start, frame.number + 1), (start, frame.time)
        if self._settings.frames:
            limits.check_limit(len(self._kept), limits.INTERPOLATED_FRAMES, "frames or more to interpolate")
        picture = frame.planes[0]
        self._content.update(np.ascontiguousarray(picture[:: max(len(picture) // 64, 1)]).data)

    def __len__(self) -> int:
        return len(self._kept)

    def __contains__(self, frame: Frame) -> bool:
        return frame.number in self._numbers

    def keeps(self, frame: Frame) -> bool:
        """Whether the frame rate asked for keeps this frame of the range."""
        return bool(self._kept[frame.number - self._numbers.start])

    @property
    def content_hash(self) -> str:
        return self._content.hexdigest()

    @property
    def lost(self) -> int:
        """How many frames were needed and would not decode. Final once the range has ended."""
        return len(self._expected)

    def summary(self) -> FrameCount:
        return FrameCount(len(self), self.lost, *self.times, self.content_hash)


class Schedule:
    """Tells which ranges begin with a frame, at a cost that doesn't grow with their number."""

    def __init__(self, spans: dict[int, SpanFrames]) -> None:
        self._by_frame = sorted(((one.first, one.start, place) for place, one in spans.items()), reverse=True)
        self._by_time: list[tuple[float, int]] = []

    def __bool__(self) -> bool:
        return bool(self._by_frame or self._by_time)

    def begun(self, frame: Frame) -> Iterator[int]:
        while self._by_frame and self._by_frame[-1][0] <= frame.number:
            heapq.heappush(self._by_time, self._by_frame.pop()[1:])
        while self._by_time and self._by_time[0][0] < frame.time:
            yield heapq.heappop(self._by_time)[1]


def _positions(media: Media, span: Span) -> tuple[int, int | None, float]:
    """Onset, apex and offset as positions from 0."""
    onset, apex, offset = span.onset or 0, span.apex, math.inf if span.offset is None else span.offset
    if media.kind != "frames":
        return onset, apex, offset
    numbers = [number for number, _ in media.files]
    place = (
        None if apex is None or not numbers[0] <= apex <= numbers[-1] else bisect.bisect_left(numbers, apex)
    )
    return bisect.bisect_left(numbers, onset), place, bisect.bisect_right(numbers, offset) - 1
