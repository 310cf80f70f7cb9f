"""From FFmpeg's pictures to frames that know their turn, their pixels' shape and their colours."""

from dataclasses import replace

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from pipelines import limits
from pipelines.media.demand import Stamp
from pipelines.media.filters import in_standard_range
from pipelines.media.frame import Affine, Frame, View
from schemas.geometry import Floats, Pixels

_PLANAR = {f"yuv{full}{layout}p" for full in ("", "j") for layout in ("420", "422", "444")}
_RED_AND_BLUE = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}  # BT.709 and BT.2020
_BT601 = (0.299, 0.114)
_FULL_RANGE = 2


class Converter:
    """For the frames of one stream."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._views: dict[tuple[int, int, str], View] = {}

    def frame(self, stamp: Stamp, picture: av.VideoFrame) -> Frame:
        shape = (picture.width, picture.height, picture.format.name)
        if shape not in self._views:
            limits.check_limit(picture.width * picture.height, limits.VIDEO_PIXELS, "pixels a frame")
        converted = in_standard_range(picture)
        if (stored := converted.format).name not in _PLANAR:
            packed = stored.is_rgb or stored.has_palette or len(converted.planes) == 1
            target = "rgb24" if packed else "yuv420p"
            converted = self._reformatter.reformat(converted, format=target, threads=1)
        if shape not in self._views:
            self._views[shape] = _view(picture, converted, self._pixel_aspect)
        return Frame(*stamp, _planes(converted), self._views[shape])


def _planes(picture: av.VideoFrame) -> tuple[Pixels, ...]:
    if picture.format.is_rgb:
        return (np.asarray(picture.to_ndarray(), np.uint8),)
    return tuple(
        np.ndarray((plane.height, plane.width), np.uint8, plane, 0, (plane.line_size, 1))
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
    to_rgb = _to_rgb(converted)
    to_jpeg = _to_luma_and_chroma(*_BT601) @ to_rgb + np.outer([0, 128, 128], [0, 0, 0, 1])
    return replace(view, to_rgb=to_rgb, to_chroma=to_chroma, to_jpeg=to_jpeg.tolist())


def _to_luma_and_chroma(red: float, blue: float) -> NDArray[np.float64]:
    """From RGB, given the weights of red and blue in brightness."""
    return np.array(
        [
            [red, 1 - red - blue, blue],
            np.array([-red, red + blue - 1, 1 - blue]) / (2 - 2 * blue),
            np.array([1 - red, red + blue - 1, -blue]) / (2 - 2 * red),
        ]
    )


def _to_rgb(picture: av.VideoFrame) -> Floats:
    matrix = np.linalg.inv(_to_luma_and_chroma(*_RED_AND_BLUE.get(picture.colorspace, _BT601)))
    black = [0, 128, 128]
    if picture.color_range != _FULL_RANGE and "yuvj" not in picture.format.name:
        matrix, black = matrix * [255 / 219, 255 / 224, 255 / 224], [16, 128, 128]
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
