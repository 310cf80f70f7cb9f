"""Frames from any kind of media."""

import math
from collections.abc import Generator

import numpy as np

from pipelines.media.decord_video import read_video_with_decord
from pipelines.media.frame import Frame
from pipelines.media.image import read_image
from pipelines.media.local import local_copy
from pipelines.media.video import read_video
from pipelines.rejection import Rejected
from pipelines.sources.source import Media
from schemas import storage

DECODERS = {"pyav": read_video, "decord": read_video_with_decord}


def read_frames(media: Media, decoder: str = "pyav", first: int = 0) -> Generator[Frame, None, None]:
    """The frames in display order. Those before `first` may be left out, where that saves work."""
    with local_copy(media) as media:
        if media.kind == "pixels":
            yield Frame.of(np.frombuffer(media.pixels, np.uint8).reshape(math.isqrt(len(media.pixels)), -1))
        elif media.kind == "image":
            yield Frame.of(read_image(_checked(media.url)))
        elif media.kind == "video":
            yield from DECODERS[decoder](_checked(media.url))
        else:
            for position, (number, name) in enumerate(media.files[first:], first):
                try:
                    picture = read_image(_checked(storage.join(media.url, name)))
                except Rejected as error:
                    raise Rejected(error.reason, f"{name}: {error.detail}") from error
                yield Frame.of(picture, position, (number - media.files[0][0]) / media.frame_rate)


def _checked(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            head = file.read(64)
    except (FileNotFoundError, PermissionError) as error:
        raise Rejected("unreadable", str(error.strerror)) from error
    if not head:
        raise Rejected("empty_file", "it has 0 bytes")
    if head.startswith(b"version https://git-lfs"):
        raise Rejected("lfs_pointer", "it is a git-lfs pointer")
    return path
