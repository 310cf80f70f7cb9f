"""Frames from any kind of media."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipelines.media.decord_video import read_video_with_decord
from pipelines.media.demand import EVERY_FRAME, NEVER, Demand, Stamp
from pipelines.media.depth import to_8_bits, white_level
from pipelines.media.frame import Frame
from pipelines.media.image import read_animation, read_at_full_depth
from pipelines.media.local import local_copy
from pipelines.media.timeline import EntryPoint
from pipelines.media.video import read_video
from pipelines.rejection import Rejected
from pipelines.sources.source import Media
from schemas import storage
from schemas.geometry import Pixels
from schemas.reasons import MAY_PASS


def read_frames(
    media: Media,
    decoder: str = "pyav",
    demand: Demand = EVERY_FRAME,
    entry: EntryPoint | None = None,
    on_frame: Callable[[], None] | None = None,
) -> Generator[Frame]:
    """The wanted frames in display order, less any that are damaged. A video may be read from `entry`.

    `on_frame` is called for each frame that the reader comes to, wanted or not.
    """
    demand = demand if on_frame is None else _Counted(demand, on_frame)
    with local_copy(media, always=decoder != "pyav") as media:
        if media.kind == "pixels":
            picture = np.frombuffer(media.pixels, np.uint8).reshape(math.isqrt(len(media.pixels)), -1)
            yield from _wanted([(0.0, picture)], demand)
        elif media.kind == "image":
            yield from _wanted(read_animation(media.url, 1 / media.frame_rate), demand)
        elif media.kind == "frames":
            yield from _read_folder(media, demand)
        elif decoder == "pyav":
            yield from read_video(media.url, demand, entry, media.size)
        else:
            yield from read_video_with_decord(media.url, demand)


class _Counted(NamedTuple):
    demand: Demand
    on_frame: Callable[[], None]

    def wants(self, stamp: Stamp) -> bool:
        self.on_frame()
        return self.demand.wants(stamp)

    def next_needed(self) -> tuple[float, float]:
        return self.demand.next_needed()


def _wanted(pictures: Iterable[tuple[float, Pixels]], demand: Demand) -> Iterator[Frame]:
    for number, (time, picture) in enumerate(pictures):
        if demand.wants(Stamp(number, time)):
            yield Frame.of(picture, number, time)
        if demand.next_needed() == NEVER:
            return


def _read_folder(media: Media, demand: Demand) -> Iterator[Frame]:
    white = 0.0
    for position, (number, name) in enumerate(media.files):
        if demand.wants(stamp := Stamp(position, (number - media.files[0][0]) / media.frame_rate)):
            picture = _read_file(media, name)
            if picture.dtype != np.uint8:
                white = white or _folder_white(media)
            yield Frame.of(to_8_bits(picture, white), *stamp)
        if demand.next_needed() == NEVER:
            return


def _folder_white(media: Media) -> float:
    """One depth for the whole clip, whatever the range, from five of its frames."""
    levels = [1.0]
    for place in {quarter * (len(media.files) - 1) // 4 for quarter in range(5)}:
        try:
            levels.append(white_level(_read_file(media, media.files[place][1])))
        except Rejected as rejection:
            if rejection.reason in MAY_PASS:
                raise
    return max(levels)


def _read_file(media: Media, name: str) -> NDArray[Any]:
    try:
        return read_at_full_depth(storage.join(media.url, name))
    except Rejected as error:
        raise Rejected(error.reason, f"{name}: {error.detail}") from error
