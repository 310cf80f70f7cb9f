"""Decoding only the wanted frames of a timeline, and those that they refer to."""

from collections.abc import Iterable, Iterator

import av

from pipelines.media.container import VideoFile
from pipelines.media.demand import Stamp
from pipelines.media.timeline import Coded

_HELD_BYTES = 64 << 20


def decode_run(
    video: VideoFile, run: Iterable[Coded], skip_unreferenced: bool
) -> Iterator[tuple[Stamp, av.VideoFrame]]:
    """Packets are held back until a wanted frame may need them, and dropped at the next entry point."""
    decoder = _Decoder(video, skip_unreferenced)
    held: list[Coded] = []
    size = 0
    for coded in run:
        if coded.entry and held:
            yield from decoder.drain()
            held, size = [], 0
        held.append(coded)
        size += coded.packet.size
        # A packet that changes the codec's header does so for all that follow.
        if coded.wanted or size > _HELD_BYTES or (coded.entry and coded.packet.has_sidedata("new_extradata")):
            for one in held:
                yield from decoder.send(one)
            held, size = [], 0
    yield from decoder.drain()


class _Decoder:
    def __init__(self, video: VideoFile, skip_unreferenced: bool) -> None:
        self._video, self._context = video, video.stream.codec_context
        self._may_skip = skip_unreferenced
        self._stamps: dict[int, Stamp] = {}
        self._last = -1
        self._fed = self._skipping = False

    def send(self, coded: Coded) -> Iterator[tuple[Stamp, av.VideoFrame]]:
        """The packet's pts is replaced by its frame's number, which the decoder passes on."""
        coded.packet.pts, self._fed = None, True
        if coded.wanted and coded.stamp:
            coded.packet.pts = coded.stamp.number
            self._stamps[coded.stamp.number] = coded.stamp
        self._skip(self._may_skip and not coded.wanted)
        return self._wanted(self._video.decode(coded.packet))

    def drain(self) -> Iterator[tuple[Stamp, av.VideoFrame]]:
        self._skip(False)
        if self._fed:
            yield from self._wanted(self._video.decode(None))
            self._context.flush_buffers()
            self._stamps, self._fed = {}, False

    def _skip(self, skipping: bool) -> None:
        if skipping != self._skipping:
            self._context.skip_frame, self._skipping = "NONREF" if skipping else "DEFAULT", skipping

    def _wanted(self, pictures: list[av.VideoFrame] | None) -> Iterator[tuple[Stamp, av.VideoFrame]]:
        for picture in pictures or ():
            stamp = None if picture.pts is None else self._stamps.pop(picture.pts, None)
            if stamp and stamp.number > self._last:  # After damage, a frame may come out too late.
                self._last = stamp.number
                yield stamp, picture
