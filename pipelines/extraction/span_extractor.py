"""One range of a source: which frames are in it, and what was seen in them."""

import bisect
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np
import xxhash

from pipelines import limits
from pipelines.extraction.choice import main_track
from pipelines.extraction.sample_info import SampleInfo
from pipelines.extraction.windows import Window, Windower
from pipelines.faces.identity import Fragment
from pipelines.faces.tracking import Event, Sighting
from pipelines.media.frame import Frame
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.sample import INSTANT
from schemas.settings import Settings

Extracted = tuple[SampleInfo, dict[str, bytes]]


class SpanExtractor:
    def __init__(self, media: Media, span: Span, settings: Settings, cropped: bool, spool: IO[bytes]) -> None:
        self._settings = settings
        self._cropped = cropped
        self._spool = spool
        self._span = span
        self.start = (span.start or 0) - INSTANT
        self.first, self._apex, self._last = _positions(media, span)
        self._numbers = range(0)
        self._times = 0.0, 0.0
        self._kept = bytearray()
        """For each frame so far, whether the frame rate asked for keeps it."""
        self._content = xxhash.xxh3_128()
        self._open: dict[Fragment, Windower] = {}
        self._windows: dict[Fragment, list[Window]] = defaultdict(list)
        self._area: dict[Fragment, float] = defaultdict(float)
        self._seen: Counter[Fragment] = Counter()

    def has_ended(self, frame: Frame) -> bool:
        end = self._span.end
        return frame.number > self._last or (end is not None and frame.time > end - INSTANT)

    def ends_with(self, frame: Frame) -> bool:
        return frame.number == self._last

    def count(self, frame: Frame) -> None:
        """Take note of a frame in the range, before any sighting in it."""
        fps, (start, before) = self._settings.fps, self._times
        if not self._kept:
            self._numbers, start = range(frame.number, frame.number), frame.time
        ticks = (
            [math.floor((time - start + INSTANT) * fps) for time in (before, frame.time)] if fps else [0, 1]
        )
        self._kept.append(not self._kept or ticks[0] != ticks[1])
        self._numbers, self._times = range(self._numbers.start, frame.number + 1), (start, frame.time)
        if self._settings.frames:
            limits.check_limit(len(self._kept), limits.INTERPOLATED_FRAMES, "frames or more to interpolate")
        picture = frame.planes[0]
        self._content.update(np.ascontiguousarray(picture[:: max(len(picture) // 64, 1)]).data)

    def take(self, event: Event) -> None:
        if not isinstance(event, Sighting):
            if event in self._open:
                self._windows[event] += self._open.pop(event).finish()
        elif event.frame.number in self._numbers:
            fragment = event.fragment
            self._area[fragment] += event.face.width * event.face.height
            self._seen[fragment] += 1
            if self._kept[event.frame.number - self._numbers.start]:
                if fragment not in self._open:
                    self._open[fragment] = Windower(self._settings, self._cropped, self._apex, self._spool)
                self._windows[fragment] += self._open[fragment].add(event)

    def release(self) -> None:
        """No more sightings can come: let go of the frames that wait."""
        for fragment in list(self._open):
            self.take(fragment)

    def samples(self, tracks: dict[Fragment, int]) -> Iterator[Extracted]:
        """The windows of the main face, or of every track. Raises Rejected before the first, if ever."""
        self.release()
        if not self._kept:
            raise Rejected("bad_range", "no frame lies in the range")
        people: dict[int, list[Fragment]] = defaultdict(list)
        for fragment in sorted(self._windows.keys() & tracks.keys(), key=lambda fragment: fragment.first):
            people[tracks[fragment]].append(fragment)
        if not people:
            raise Rejected("no_face", f"none in {len(self._kept)} frame{'s' * (len(self._kept) > 1)}")
        areas = {track: sum(self._area[fragment] for fragment in own) for track, own in people.items()}
        if self._settings.faces == "main":
            track, rival = main_track(areas)
            return self._track(0, people[track], rival, 1)
        return (
            info for track in sorted(people) for info in self._track(track, people[track], False, len(people))
        )

    def _track(self, track: int, fragments: list[Fragment], rival: bool, found: int) -> Iterator[Extracted]:
        if self._settings.frames:  # One alignment can't span a break.
            fragments = [max(fragments, key=lambda fragment: self._seen[fragment])]
        windows = (window for fragment in fragments for window in self._windows[fragment])
        suffix = f"-{track}" if self._settings.faces == "all" else ""
        coverage = sum(self._seen[fragment] for fragment in fragments) / len(self._kept)
        area = sum(self._area[fragment] for fragment in fragments)
        for number, window in enumerate(windows):
            info = SampleInfo(
                track=track,
                window=number,
                content_hash=self._content.hexdigest() + suffix,
                start=self._times[0],
                end=self._times[1],
                apex=window.apex,
                frames=window.frames,
                frames_decoded=len(self._kept),
                coverage=coverage,
                confidence=window.confidence,
                bridged=window.bridged,
                face_size=window.face_size,
                jump=window.jump,
                turn=window.turn,
                rival=rival,
                checksum=window.checksum,
                tracks_found=found,
                area=float(area),
            )
            yield info, window.members(self._spool)


class Schedule:
    """Tells which ranges begin with a frame, at a cost that doesn't grow with their number."""

    def __init__(self, extractors: dict[int, SpanExtractor]) -> None:
        self._by_frame = sorted(
            ((one.first, one.start, place) for place, one in extractors.items()), reverse=True
        )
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
