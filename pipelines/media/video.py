"""Videos through PyAV, in display order."""

import itertools
from collections.abc import Generator, Iterator

import av

from pipelines.media.bitstream import can_skip_unreferenced
from pipelines.media.container import VideoFile, open_video
from pipelines.media.conversion import Converter
from pipelines.media.demand import EVERY_FRAME, NEVER, Demand, Stamp
from pipelines.media.filters import deinterlaced
from pipelines.media.frame import Frame
from pipelines.media.full_decoding import decode_all
from pipelines.media.sparse_decoding import decode_run
from pipelines.media.timeline import EntryPoint, Timeline, read_head
from pipelines.rejection import Rejected


def read_video(
    url: str, demand: Demand = EVERY_FRAME, entry: EntryPoint | None = None, size: int = 0
) -> Generator[Frame]:
    """The wanted frames that decode, from the start or from `entry`. A remote file needs its `size`.

    If the file breaks off before the demand is met, Rejected is raised after the last frame.
    """
    with open_video(url, size) as video:
        converter, given = Converter(video.stream), False
        for stamp, picture in _pictures(video, demand, entry):
            given = True
            yield converter.frame(stamp, picture)
        if video.cut_short and demand.next_needed() != NEVER:
            raise Rejected("truncated", video.cut_short)
        if not given and demand is EVERY_FRAME:
            raise Rejected("unreadable", "no frame could be decoded")


def _pictures(
    video: VideoFile, demand: Demand, entry: EntryPoint | None
) -> Iterator[tuple[Stamp, av.VideoFrame]]:
    head, rest, trusted = read_head(video)
    packets = itertools.chain(head, rest)
    if not trusted:
        yield from decode_all(video, packets, demand)
        return
    may_skip = can_skip_unreferenced(video, head)
    for run in Timeline(video, demand).runs(packets, entry):
        for frame in decode_run(video, run, may_skip):
            # The header said progressive. Frames are filtered singly, so that a seek changes none.
            yield from deinterlaced([frame]) if frame[1].interlaced_frame else (frame,)
