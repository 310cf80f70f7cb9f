"""Frame numbers and times from packets alone, for files whose packets can be trusted to give them."""

import bisect
import heapq
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipelines import limits
from pipelines.media.bitstream import HIDES_FRAMES, is_entry, is_shown
from pipelines.media.clock import Clock
from pipelines.media.container import Packet, VideoFile
from pipelines.media.demand import NEVER, Demand, Stamp
from pipelines.media.filters import is_interlaced

REORDER_FRAMES = 16
"""The most frames that H.264 or HEVC may store before a frame, and show after it."""

_STORES_PTS = ("mov", "matroska", "flv", "mpegts")
_STORES_DTS = ("avi", "asf", "mxf")
_REORDERING_CODECS = ("h264", "hevc", "mpeg2video")
_PLAIN_CODECS = ("av1", "vp9", "vp8", "mpeg4", "mjpeg", "prores", "dnxhd", "ffv1", "rawvideo")
_HEAD_PACKETS = 300
_WORTH_A_SEEK = 100
"""In frames."""


@dataclass(frozen=True, slots=True)
class EntryPoint:
    """A key frame at which reading can resume with exact numbers and times."""

    position: int
    """In bytes."""
    timestamp: int
    frames_before: int
    """In stored order."""
    origin: float | None
    """The clock's."""


@dataclass(slots=True)
class Coded:
    """A packet, and what is known of its frame."""

    packet: Packet
    frames_before: int
    shown: bool
    stamp: Stamp | None = None
    wanted: bool = False
    entry: EntryPoint | None = None
    """Set if no frame that is still wanted needs an earlier packet."""
    origin: float | None = None


def read_head(video: VideoFile) -> tuple[list[Packet], Iterator[Packet], bool]:
    """The first packets, the rest, and whether each packet is one frame whose pts says when it is shown.

    AVI, ASF and MXF don't store that time, nor does a copy of their stream in another container. Where such
    a stream has B-frames, its made-up pts rise in stored order. Interlaced video may have a packet a field.
    """
    packets = video.packets()
    head = list(itertools.islice(packets, REORDER_FRAMES if video.reorders else 1))
    if video.reorders:
        known = video.format in _STORES_PTS and video.codec in _REORDERING_CODECS
    else:
        known = (
            video.format in _STORES_PTS + _STORES_DTS and video.codec in _REORDERING_CODECS + _PLAIN_CODECS
        )
    known = known and not is_interlaced(video.stream)
    if not (known and head and head[0].is_keyframe and head[0].pos is not None):
        return head, packets, False
    while video.reorders and not _reordered(head):
        more = list(itertools.islice(packets, REORDER_FRAMES))
        head += more
        if not more or len(head) > _HEAD_PACKETS:
            return head, packets, False
    # A frame that is shown before the first key frame refers to one that the file lacks.
    first = head[0].pts
    timed = first is not None and all(p.pts is not None and (p.is_discard or p.pts >= first) for p in head)
    return head, packets, timed


def _reordered(packets: Sequence[Packet]) -> bool:
    return any((one.pts or 0) > (other.pts or 0) for one, other in itertools.pairwise(packets))


class Timeline:
    """Gives packets with their stamps, and passes over those that the demand lets it."""

    def __init__(self, video: VideoFile, demand: Demand) -> None:
        self._video, self._demand = video, demand
        self._asked = -1
        """The last number that the demand was asked about."""
        self._wanted: deque[int] = deque()
        """The wanted frames whose packets have not been given yet."""
        self._has_index = video.format == "mov" and video.codec not in HIDES_FRAMES
        self._next: EntryPoint | None = None
        self._last_entry: EntryPoint | None = None

    def runs(self, packets: Iterator[Packet], entry: EntryPoint | None = None) -> Iterator[Iterator[Coded]]:
        """Unbroken runs of packets, from the file's start or from `entry`.

        A seek lies between two runs and empties the decoder, so drain that after each.
        """
        self._next = self._last_entry = entry
        if entry is None:
            yield self._run(packets, 0, None)
        while entry := self._next:
            packets = self._video.packets_from(entry.position, entry.timestamp)
            first = next(packets)
            if entry is not self._last_entry and not is_entry(self._video, first):
                self._next, self._has_index = self._last_entry, False
                continue
            yield self._run(itertools.chain([first], packets), entry.frames_before, entry.origin)

    def _run(self, packets: Iterator[Packet], number: int, origin: float | None) -> Iterator[Coded]:
        self._next = None
        clock = Clock(self._video.tick, self._video.period, origin)
        for coded in self._stamped(packets, number, clock):
            packet, stamp = coded.packet, coded.stamp
            if coded.wanted and stamp:
                self._wanted.remove(stamp.number)
            if packet.is_keyframe and packet.pos is not None and packet.pts is not None:
                point = EntryPoint(packet.pos, packet.pts, coded.frames_before, coded.origin)
                clear = stamp and not (self._wanted and self._wanted[0] < stamp.number)
                if clear and is_entry(self._video, packet):
                    coded.entry = self._last_entry = point
                self._last_entry = self._last_entry or point
            yield coded
            if not self._wanted:
                needed = self._demand.next_needed()
                self._next = self._shortcut(stamp, needed, clock) if stamp and needed != NEVER else None
                if self._next or needed == NEVER:
                    return

    def _stamped(self, packets: Iterator[Packet], number: int, clock: Clock) -> Iterator[Coded]:
        """In stored order, each once enough later packets have been seen to know its place."""
        video, depth = self._video, REORDER_FRAMES * self._video.reorders
        waiting: deque[Coded] = deque()
        unplaced: list[tuple[int, int, Coded]] = []
        numbers, count, pts, dts = itertools.count(number), number, 0, None

        def place(keep: int) -> None:
            while len(unplaced) > keep:
                timestamp, _, coded = heapq.heappop(unplaced)
                coded.stamp = stamp = Stamp(next(numbers), clock.time(timestamp))
                coded.origin = clock.origin
                if stamp.number > self._asked:
                    limits.check_limit(stamp.number + 1, limits.FRAMES, "frames or more")
                    self._asked, coded.wanted = stamp.number, self._demand.wants(stamp)
                    if coded.wanted:
                        self._wanted.append(stamp.number)

        for packet in packets:
            waiting.append(coded := Coded(packet, count, is_shown(video, packet)))
            if coded.shown:
                if clock.jumps_back(dts, packet.dts):
                    place(0)
                pts = pts + round(video.period / video.tick) if packet.pts is None else packet.pts
                dts = packet.dts
                heapq.heappush(unplaced, (pts, count, coded))
                count += 1
                place(depth)
            while waiting and (waiting[0].stamp or not waiting[0].shown):
                yield waiting.popleft()
        if video.cut_short and dts is not None:  # Frames that the break took may come before the others.
            place(sum(timestamp > dts for timestamp, _, _ in unplaced))
        else:
            place(0)
        yield from waiting

    def _shortcut(self, stamp: Stamp, needed: tuple[float, float], clock: Clock) -> EntryPoint | None:
        """The last key frame before what is needed, if it is far ahead. Only MP4's index counts frames."""
        number, time = needed
        near = number - stamp.number < _WORTH_A_SEEK or time - stamp.time < _WORTH_A_SEEK * self._video.period
        if near or not self._has_index or clock.origin is None:
            return None
        timestamp = clock.origin + time / self._video.tick
        place = bisect.bisect(self._keys, False, key=lambda key: key[0] >= number or key[1] >= timestamp)
        if not place:
            return None
        position, dts, before = self._keys[place - 1][2:]
        far = before > self._asked + _WORTH_A_SEEK // 2
        return EntryPoint(position, dts, before, clock.origin) if far else None

    @cached_property
    def _keys(self) -> list[tuple[int, int, int, int, int]]:
        """For each key frame: bounds above its number and its pts, then its byte, dts and frames before."""
        shown = [entry for entry in self._video.stream.index_entries if not entry.is_discard]
        slack = REORDER_FRAMES * self._video.reorders
        return [
            (place + slack, later.timestamp, key.pos, key.timestamp, place)
            for place, (key, later) in enumerate(zip(shown, shown[2 * slack :], strict=False))
            if key.is_keyframe
        ]
