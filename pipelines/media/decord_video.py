"""Videos through decord, in order only, refusing what it would misread."""

from collections.abc import Iterator
from contextlib import closing

from pipelines.media.container import open_video
from pipelines.media.demand import NEVER, Demand, Stamp
from pipelines.media.filters import needs_filter
from pipelines.media.frame import Affine, Frame, View
from pipelines.media.video import read_video
from pipelines.rejection import Rejected


def read_video_with_decord(path: str, demand: Demand) -> Iterator[Frame]:
    import decord

    times = _frame_times(path)
    with closing(read_video(path)) as frames:
        shown = next(frames).view
    if shown.to_stored.a * shown.to_stored.e < shown.to_stored.b * shown.to_stored.d:
        raise Rejected("unsupported", "decord ignores its mirroring")
    try:
        reader = decord.VideoReader(path, num_threads=1)
    except (decord.DECORDError, RuntimeError) as error:
        raise _failure(error) from error
    if len(reader) != len(times):
        raise Rejected("unsupported", f"decord counts {len(reader)} of its {len(times)} frames")
    for number, time in enumerate(times):
        try:
            picture = reader.next().asnumpy()
        except (decord.DECORDError, RuntimeError, StopIteration) as error:
            raise _failure(error) from error
        if demand.wants(Stamp(number, time)):
            to_stored = Affine.scaling(picture.shape[1] / shown.width, picture.shape[0] / shown.height)
            yield Frame(number, time, (picture,), View(shown.width, shown.height, to_stored))
        if demand.next_needed() == NEVER:
            return


def _failure(error: Exception) -> Rejected:
    return Rejected("unsupported", f"decord failed: {str(error).strip()[-200:]}")


def _frame_times(path: str) -> list[float]:
    """From the packets alone."""
    with open_video(path) as video:
        if video.format in ("mpegts", "mpeg") or video.codec in ("av1", "mpeg1video", "mpeg2video", "gif"):
            raise Rejected("unsupported", f"decord misreads {video.codec} in {video.format}")
        if needs_filter(video.stream):
            raise Rejected("unsupported", "it is interlaced or HDR")
        if video.reorders and video.format in ("avi", "asf"):
            raise Rejected("unsupported", f"decord mistimes B-frames in {video.format}")
        stamps: list[float] = []
        for packet in video.packets():
            if packet.is_discard or packet.is_corrupt:
                raise Rejected("unsupported", "it was trimmed by stream copy, or is damaged")
            stamps.append(len(stamps) * video.period if packet.pts is None else packet.pts * video.tick)
        if video.cut_short:
            raise Rejected("truncated", video.cut_short)
    stamps.sort()
    return [stamp - stamps[0] for stamp in stamps]
