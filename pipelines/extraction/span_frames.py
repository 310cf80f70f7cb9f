"""Which frames each range needs, known before they are decoded, so that the reader can skip the others."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from pipelines import limits
from pipelines.media.demand import NEVER, Stamp
from pipelines.media.frame import Frame
from pipelines.media.stretches import Stretch
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.sample import INSTANT
from schemas.settings import Settings

_OVERRUN_SECONDS, _OVERRUN_SHARE = 1.0, 0.05
"""How far past the last frame a range may end, as rounding or a longer sound track makes it."""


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
    def joined(cls, counts: Sequence[FrameCount]) -> FrameCount:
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
    """Chooses, counts and hashes the frames of one range in one stretch."""

    def __init__(self, media: Media, span: Span, settings: Settings, stretch: Stretch) -> None:
        self._settings, self._span, self._stretch = settings, span, stretch
        self._is_folder = media.kind == "frames"
        onset, self.apex, self._last = _positions(media, span)
        self.first = max(onset, stretch.first)
        self.start = span.start - INSTANT if span.start else -math.inf
        self.ended = False
        """The frame after its last has been seen."""
        self.last_wanted = -1
        self._wanted = self._decoded = 0
        self._times = 0.0, 0.0
        self._content = xxhash.xxh3_128()
        # Ranges that share a tracker share its frames too, so their ticks count from the file's start.
        self._origin = 0.0 if settings.selection.every_face else span.start or 0.0
        self._due = -math.inf
        """Under a frame rate, the time from which the next frame is kept."""
        if stretch.previous is not None and self._has_begun(onset, stretch.previous):
            self._tick(stretch.previous)

    def _has_begun(self, onset: int, previous: float) -> bool:
        return onset < self._stretch.first and self.start < previous

    def _tick(self, time: float) -> None:
        if fps := self._settings.fps:
            self._due = self._origin + (math.floor((time - self._origin + INSTANT) * fps) + 1) / fps - INSTANT

    def covers(self, stamp: Stamp) -> bool:
        """Asked of each frame from the range's start, until it has `ended`."""
        end = self._span.end
        past = stamp.number > self._last or (end is not None and stamp.time > end - INSTANT)
        self.ended = past or stamp.number == self._last
        return not past

    def is_due(self, stamp: Stamp) -> bool:
        """Whether the frame rate asked for keeps this frame of the range."""
        due = stamp.time >= self._due
        if due:
            self._tick(stamp.time)
        return due

    def expect(self, stamp: Stamp) -> None:
        self._wanted, self.last_wanted = self._wanted + 1, stamp.number

    def next_needed(self) -> float:
        return self._due

    def count(self, frame: Frame) -> None:
        self._times = self._times[0] if self._decoded else frame.time, frame.time
        self._decoded += 1
        if self._settings.frames:
            limits.check_limit(self._decoded, limits.INTERPOLATED_FRAMES, "frames or more to interpolate")
        picture = frame.planes[0]
        self._content.update(np.ascontiguousarray(picture[:: max(len(picture) // 64, 1)]).data)

    def check_end(self, last: Stamp) -> None:
        """Given the file's last frame. Clipping a range that ends far past it would hide a wrong unit."""
        seconds, span = last.time, self._span
        if span.offset is not None and last.number and not self._is_folder:
            seconds *= span.offset / last.number
        if max(span.end or 0, seconds) > last.time + max(_OVERRUN_SECONDS, _OVERRUN_SHARE * last.time):
            end = f"{span.end:g} s" if span.end else f"frame {span.offset:,}"
            raise Rejected(
                "bad_range", f"it ends at {end}, and the last frame is {last.number:,}, at {last.time:.2f} s"
            )

    def summary(self) -> FrameCount:
        return FrameCount(
            self._decoded, self._wanted - self._decoded, *self._times, self._content.hexdigest()
        )


class RangeDemand:
    """A reader's `Demand` for some ranges, at a cost that doesn't grow with their number."""

    def __init__(self, ranges: Sequence[SpanFrames], stretch: Stretch, shared: SpanFrames | None) -> None:
        """Where all the ranges have one tracker, `shared` is the whole file, and chooses their frames."""
        self._end = math.inf if stretch.end is None else stretch.end
        self._shared = shared
        self._by_number = sorted((one for one in ranges if one.start < 0), key=lambda one: -one.first)
        self._by_time = sorted((one for one in ranges if one.start >= 0), key=lambda one: -one.start)
        self._first = stretch.first
        self._active: list[SpanFrames] = []
        self._done = False
        self.needing: dict[int, list[SpanFrames]] = {}
        """For each wanted frame that hasn't been taken from here, the ranges that hold it."""
        self.last: Stamp | None = None
        """The last frame that the reader has come to."""

    def wants(self, stamp: Stamp) -> bool:
        self.last = stamp
        if stamp.number < self._first or self._done:
            return False
        while self._by_number and self._by_number[-1].first <= stamp.number:
            self._active.append(self._by_number.pop())
        while self._by_time and self._by_time[-1].start < stamp.time:
            self._active.append(self._by_time.pop())
        covering = [one for one in self._active if one.covers(stamp) and one.first <= stamp.number]
        self._active = [one for one in self._active if not one.ended]
        if self._shared:
            wanted = self._shared.is_due(stamp)
            holders = covering * wanted
        else:
            holders = [one for one in covering if one.is_due(stamp)]
            wanted = bool(holders)
        if stamp.number >= self._end:
            # Faces are followed one frame into the next stretch, which tells who goes on there.
            self._done = wanted or not (self._active or self._shared)
        else:
            for one in holders:
                one.expect(stamp)
        if wanted:
            self.needing[stamp.number] = holders
        return wanted

    def next_needed(self) -> tuple[float, float]:
        if self._done:
            return NEVER
        number = self._by_number[-1].first if self._by_number else math.inf
        times = [one.next_needed() for one in ([self._shared] if self._shared else self._active)]
        return number, min([*times, *(one.start for one in self._by_time[-1:])], default=math.inf)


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
