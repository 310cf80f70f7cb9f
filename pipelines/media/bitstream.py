"""What a packet's first bytes say, where a container's flags say too little."""

import re
from collections.abc import Iterator, Sequence

from pipelines.media.container import Packet, VideoFile

HIDES_FRAMES = ("vp8", "mpeg4")
"""Codecs with packets that show nothing, so that a container's index can't count their frames."""

_LENGTH_BYTE = {"h264": 4, "hevc": 21}
"""Where the codec's header in an MP4 or Matroska file gives the size of a NAL unit's length field."""
_START_CODE = re.compile(b"\x00\x00\x01(..)", re.DOTALL)
_H264_IDR = 5
_HEVC_RANDOM_ACCESS = range(16, 22)
_MPEG4_PLACEHOLDER_BYTES = 7


def is_shown(video: VideoFile, packet: Packet) -> bool:
    """False for a frame that an edit list hides, VP8's hidden references, and MPEG-4's placeholders."""
    if packet.is_discard:
        return False
    if video.codec == "vp8":
        return bool(memoryview(packet)[0] & 0x10)
    return video.codec != "mpeg4" or packet.size > _MPEG4_PLACEHOLDER_BYTES


def is_entry(video: VideoFile, packet: Packet) -> bool:
    """Whether decoding from here gives this frame, and all that are shown after it, exactly.

    H.264's recovery points are flagged as key frames too, and so is every frame of some MP4 files.
    """
    if not packet.is_keyframe:
        return False
    if video.codec == "h264":
        kinds = (first & 0x1F for first, _ in _nal_headers(video, packet))
        return next((kind for kind in kinds if 1 <= kind <= _H264_IDR), None) == _H264_IDR
    if video.codec == "hevc":
        kinds = (first >> 1 for first, _ in _nal_headers(video, packet))
        return next((kind for kind in kinds if kind < 32), None) in _HEVC_RANDOM_ACCESS
    return True


def can_skip_unreferenced(video: VideoFile, head: Sequence[Packet]) -> bool:
    """Whether the decoder can be told, packet by packet, to pass over a frame that no other refers to.

    In HEVC with temporal layers, a frame that is marked so may still serve a higher layer.
    """
    if video.codec == "hevc":
        return all(second & 7 == 1 for packet in head for _, second in _nal_headers(video, packet))
    return video.codec in ("h264", "mpeg2video")


def _nal_headers(video: VideoFile, packet: Packet) -> Iterator[bytes]:
    """The first two bytes of each NAL unit."""
    data, header = memoryview(packet), video.stream.codec_context.extradata or b""
    if header[:1] != b"\x01" or len(header) <= _LENGTH_BYTE[video.codec]:
        yield from (match[1] for match in _START_CODE.finditer(data))
        return
    width, place = (header[_LENGTH_BYTE[video.codec]] & 3) + 1, 0
    while place + width + 2 <= len(data):
        yield bytes(data[place + width : place + width + 2])
        place += width + int.from_bytes(data[place : place + width])
