"""Videos through decord, in order only, refusing what it would misread."""

from collections.abc import Iterator

from pipelines.media.frame import Affine, Frame, View
from pipelines.media.video import open_video, read_video
from pipelines.rejection import Rejected


def read_video_with_decord(path: str) -> Iterator[Frame]:
    import decord

    times, shown = _frame_times(path), next(read_video(path)).view
    if shown.to_stored.a * shown.to_stored.e < shown.to_stored.b * shown.to_stored.d:
        raise Rejected("unsupported", "decord ignores its mirroring")
    try:
        reader = decord.VideoReader(path, num_threads=1)
        if len(reader) != len(times):
            raise Rejected("unsupported", f"decord counts {len(reader)} of its {len(times)} frames")
        for number, time in enumerate(times):
            picture = reader.next().asnumpy()
            to_stored = Affine.scaling(picture.shape[1] / shown.width, picture.shape[0] / shown.height)
            yield Frame(number, time, (picture,), View(shown.width, shown.height, to_stored))
    except (decord.DECORDError, RuntimeError, StopIteration) as error:
        raise Rejected("unsupported", f"decord failed: {str(error).strip()[-200:]}") from error


def _frame_times(path: str) -> list[float]:
    """From the packets alone."""
    with open_video(path) as (container, stream):
        codec = stream.codec_context.codec.canonical_name
        if container.format.name in ("mpegts", "mpeg") or codec in ("av1", "mpeg1video", "mpeg2video", "gif"):
            raise Rejected("unsupported", f"decord misreads {codec} in {container.format.name}")
        stamps: list[float] = []
        for packet in container.demux(stream):
            if packet.is_discard or packet.is_corrupt:
                raise Rejected("unsupported", "it was trimmed by stream copy, or is damaged")
            if packet.size:
                stamps.append(float((len(stamps) if packet.pts is None else packet.pts) * packet.time_base))
    stamps.sort()
    return [stamp - stamps[0] for stamp in stamps]
