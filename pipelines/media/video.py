"""Videos through PyAV, in display order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from pipelines import limits
from pipelines.media.frame import Affine, Frame, View
from pipelines.rejection import Rejected
from schemas.geometry import Floats, Pixels

_PLANAR = {f"yuv{full}{layout}p" for full in ("", "j") for layout in ("420", "422", "444")}
_RED_AND_BLUE = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}  # BT.709 and BT.2020
_BT601 = (0.299, 0.114)
_FULL_RANGE = 2
_STATES_DURATION = ("matroska", "mov", "flv", "avi")


@contextmanager
def open_video(path: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # The whitelist keeps a playlist that is named like a video from reaching the network.
        container = av.open(path, container_options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise Rejected("unreadable", str(error.strerror)) from error
    with container:
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        if not streams:
            kinds = ", ".join(sorted({stream.type for stream in container.streams}))
            raise Rejected("no_video", f"its streams: {kinds or 'none'}")
        stream = streams[0]
        if not stream.codec_context:
            raise Rejected("unreadable", "there is no decoder for its codec")
        stream.codec_context.thread_count = 1  # There is a worker a core already.
        pixels = stream.codec_context.width * stream.codec_context.height
        limits.check_limit(pixels, limits.VIDEO_PIXELS, "pixels a frame")
        yield container, stream


def read_video(path: str) -> Iterator[Frame]:
    with open_video(path) as (container, stream):
        period = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        reformatter = VideoReformatter()
        views: dict[tuple[int, int, str], View] = {}
        time, origin = -period, None
        for number, picture in enumerate(_decode(container, stream)):
            limits.check_limit(number + 1, limits.FRAMES, "frames or more")
            stamp = None if picture.pts is None else picture.time
            if stamp is not None and origin is not None and stamp - origin > time:
                time = stamp - origin
            else:  # The first frame, a missing stamp, or a clock that jumped back.
                time += period
                origin = origin if stamp is None else stamp - time
            if picture.format.name not in _PLANAR:
                packed = picture.format.is_rgb or picture.format.has_palette or len(picture.planes) == 1
                converted = reformatter.reformat(picture, format="rgb24" if packed else "yuv420p", threads=1)
            else:
                converted = picture
            shape = (picture.width, picture.height, picture.format.name)
            if shape not in views:
                limits.check_limit(picture.width * picture.height, limits.VIDEO_PIXELS, "pixels a frame")
                views[shape] = _view(picture, converted, float(stream.sample_aspect_ratio or 1))
            yield Frame(number, time, _planes(converted), views[shape])


def _decode(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    count = 0
    last_packets: dict[int, Any] = {}
    try:
        for packet in container.demux():
            index = packet.stream_index
            if packet.size:
                last_packets[index] = packet
            if index != stream.index:
                continue
            try:
                pictures = stream.decode(packet)
            except av.InvalidDataError:
                if count:
                    raise
                continue  # A broadcast capture may start between two key frames.
            count += len(pictures)
            yield from pictures
    except av.FFmpegError as error:
        reason = "truncated" if count else "unreadable"
        raise Rejected(reason, f"{error.strerror}, after {count} frames") from error
    if not count:
        raise Rejected("unreadable", "no frame could be decoded")
    _check_whole(container, list(last_packets.values()), count)


def _check_whole(container: InputContainer, last_packets: list[Any], count: int) -> None:
    """A cut file may end without an error: on half a packet, or earlier than its header says."""
    ends = [float((p.pts + (p.duration or 0)) * p.time_base) for p in last_packets if p.pts is not None]
    if not container.format.name.startswith(_STATES_DURATION):
        return
    if any(packet.is_corrupt for packet in last_packets):
        raise Rejected("truncated", f"its last packet is cut short, after {count} frames")
    if ends and container.duration:
        stated = container.duration / av.time_base
        if max(ends) < stated - min(0.3 + 0.05 * stated, 5):
            raise Rejected(
                "truncated", f"it ends at {max(ends):.1f} s of {stated:.1f} s, after {count} frames"
            )


def _planes(picture: av.VideoFrame) -> tuple[Pixels, ...]:
    if picture.format.is_rgb:
        return (np.asarray(picture.to_ndarray(), np.uint8),)
    return tuple(
        np.ndarray((plane.height, plane.width), np.uint8, plane, 0, (plane.line_size, 1))  # type: ignore[arg-type]
        for plane in picture.planes
    )


def _view(picture: av.VideoFrame, converted: av.VideoFrame, pixel_aspect: float) -> View:
    turn = np.eye(2)
    if (display := picture.side_data.get("DISPLAYMATRIX")) is not None:
        stated = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
        if np.linalg.det(stated):
            turn = stated / np.linalg.norm(stated, axis=0)
    to_shown = turn @ np.diag([round(picture.width * pixel_aspect) / picture.width, 1])
    stored = np.array([picture.width, picture.height])
    shown = np.rint(np.abs(to_shown) @ stored)
    to_stored = np.linalg.inv(to_shown)
    shift = (stored - 1) / 2 - to_stored @ ((shown - 1) / 2)
    view = View(int(shown[0]), int(shown[1]), Affine(*np.column_stack([to_stored, shift]).ravel().tolist()))
    if converted.format.is_rgb:
        return view
    chroma = converted.planes[1]
    to_chroma = Affine.scaling(
        1 / round(picture.width / chroma.width), 1 / round(picture.height / chroma.height)
    )
    return replace(view, to_rgb=_to_rgb(converted), to_chroma=to_chroma)


def _to_rgb(picture: av.VideoFrame) -> Floats:
    red, blue = _RED_AND_BLUE.get(picture.colorspace, _BT601)
    matrix = np.linalg.inv(
        [
            [red, 1 - red - blue, blue],
            np.array([-red, red + blue - 1, 1 - blue]) / (2 - 2 * blue),
            np.array([1 - red, red + blue - 1, -blue]) / (2 - 2 * red),
        ]
    )
    black = [0, 128, 128]
    if picture.color_range != _FULL_RANGE and "yuvj" not in picture.format.name:
        matrix, black = matrix * [255 / 219, 255 / 224, 255 / 224], [16, 128, 128]
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
