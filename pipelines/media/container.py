"""A video file's packets: opening it, seeking in it, and noticing that it is cut short."""

import itertools
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from typing import Any

import av

from pipelines import limits
from pipelines.media.access import check_memory, open_media, reading_faults
from pipelines.rejection import Rejected
from schemas import storage

Packet = av.Packet[Any]

_STATES_LENGTH = ("matroska", "mov", "flv", "avi")


class _Input:
    """The file as FFmpeg sees it.

    FFmpeg takes a failed read for damage or for the end of the file, so the error is kept here instead.
    """

    def __init__(self, file: BufferedReader, url: str) -> None:
        self.name = "video" + posixpath.splitext(ascii(storage.public(url))[1:-1])[1]
        self.tell = file.tell
        self.error: Exception | None = None
        self._file = file

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.error else self._file.read(size)
        except Exception as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError, ValueError:  # A damaged header points anywhere.
            return -1

    def check(self) -> None:
        if self.error:
            with reading_faults():
                raise self.error


class VideoFile:
    def __init__(self, source: _Input, stack: ExitStack) -> None:
        self._input, self._stack = source, stack
        self._container, self.stream = self._open()
        self.format = self._container.format.name.partition(",")[0]
        context = self.stream.codec_context
        self.codec = context.codec.canonical_name
        self.reorders = bool(context.has_b_frames)
        """Whether frames may be stored in another order than they are shown in."""
        self.tick = float(self.stream.time_base or 1)
        """In seconds, as is `period`, the usual time from one frame to the next."""
        # A bare stream has no timestamps, and FFmpeg makes up 25 a second as its average rate.
        stated = context.framerate if self.stream.start_time is None else None
        rates = [rate for rate in (self.stream.average_rate, self.stream.guessed_rate) if rate]
        self.period = 1 / float(stated or min(rates, default=25))
        self.duration = self._container.duration and self._container.duration / av.time_base
        self.cut_short: str | None = None
        """How the file breaks off, once `packets` has reached the break."""

    def packets(self) -> Iterator[Packet]:
        """The video's packets in stored order, from the current place to the end or to a break."""
        self.cut_short = None
        index, strict, end = self.stream.index, self.format in _STATES_LENGTH, 0.0
        try:
            for packet in self._container.demux():
                self._input.check()
                if not packet.size:
                    continue
                if strict and packet.is_corrupt:
                    self.cut_short = "its last packet is cut short"
                    return
                if packet.pts is not None and self.format != "mov":
                    base = packet.time_base
                    end = max(end, (packet.pts + (packet.duration or 0)) * base.numerator / base.denominator)
                if packet.stream_index == index:
                    yield packet
        except av.FFmpegError as error:
            self._check_machine(error)
            self.cut_short = str(error.strerror)
            return
        self._input.check()
        self.cut_short = self._shortfall(end) if strict else None

    def packets_from(self, position: int, timestamp: int) -> Iterator[Packet]:
        """As `packets`, from the key frame at this byte, whose pts or dts is given.

        No seek is trusted until it has led to that very packet. Failing that, it is sought from the start.
        """
        lead = round(self.period * self.stream.codec_context.reorder_depth / self.tick)
        for target in (timestamp + lead, timestamp - round(10 / self.tick), None):
            if target is None:
                self._container, _ = self._open()
            else:
                with suppress(av.FFmpegError):
                    by_byte = self.format == "mpegts"  # It has no index, and its clock may jump.
                    stream = self._container.streams[self.stream.index]
                    self._container.seek(
                        position if by_byte else target, stream=stream, unsupported_byte_offset=by_byte
                    )
            packets = self.packets()
            for packet in packets:
                if packet.pos == position and timestamp in (packet.pts, packet.dts):
                    return itertools.chain([packet], packets)
                if target is not None and (packet.pos or 0) > position:
                    break
        raise Rejected("vanished", "it was changed during the build")

    def decode(self, packet: Packet | None) -> list[av.VideoFrame] | None:
        """The frames that come out, or None for a damaged packet. No packet drains the decoder."""
        try:
            return self.stream.decode(packet)
        except av.FFmpegError as error:
            self._check_machine(error, self.stream.codec_context.width * self.stream.codec_context.height)
            return None

    def _open(self) -> tuple[av.container.InputContainer, av.VideoStream]:
        self._input.seek(0)
        try:
            # With no protocol allowed, a playlist that is named like a video reaches nothing.
            options = {"protocol_whitelist": "none"}
            opened = av.open(self._input, "r", container_options=options)
        except av.FFmpegError as error:
            self._check_machine(error)
            raise Rejected("unreadable", str(error.strerror)) from error
        container = self._stack.enter_context(opened)
        self._input.check()
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        if not streams:
            kinds = ", ".join(sorted({stream.type for stream in container.streams}))
            raise Rejected("no_video", f"its streams: {kinds or 'none'}")
        stream, context = streams[0], streams[0].codec_context
        if not context:
            raise Rejected("unreadable", "there is no decoder for its codec")
        context.thread_count = 1  # There is a worker a core already.
        limits.check_limit(context.width * context.height, limits.VIDEO_PIXELS, "pixels a frame")
        if container.format.name.startswith("mov"):  # Its index lets the other streams go unread.
            for other in container.streams:
                if other is not stream:
                    other.discard = other.discard.all
        return container, stream

    def _check_machine(self, error: av.FFmpegError, pixels: int = 0) -> None:
        self._input.check()
        check_memory(4 * pixels)
        if isinstance(error, MemoryError):
            raise MemoryError(error.strerror) from error

    def _shortfall(self, end: float) -> str | None:
        """A cut file may end without an error, but earlier than its header says."""
        if self.format == "mov":
            index, size = self.stream.index_entries, self._container.size or 0
            stated = index[len(index) - 1].pos + index[len(index) - 1].size if len(index) else 0
            return f"it has {size:,} of at least {stated:,} bytes" if stated > size else None
        if end and self.duration and end + self.period < self.duration - min(0.3 + 0.05 * self.duration, 5):
            return f"it ends at {end:.1f} s of {self.duration:.1f} s"
        return None


@contextmanager
def open_video(url: str, size: int = 0) -> Iterator[VideoFile]:
    with open_media(url, size) as file, ExitStack() as stack:
        yield VideoFile(_Input(file, url), stack)
