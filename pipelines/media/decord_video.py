"""Videos through decord, in order only, refusing what it would misread."""

from collections.abc import Iterator

from pipelines.media.frame import Affine, Frame, View
from pipelines.media.video import open_video
from pipelines.rejection import Rejected


def read_video_with_decord(path: str) -> Iterator[Frame]:
    import decord

    pixel_aspect, times = _inspect(path)
    try:
        reader = decord.VideoReader(path, num_threads=1)
        if len(reader) != len(times):
            raise Rejected("unsupported", f"decord counts {len(reader)} of its {len(times)} frames")
        for number, time in enumerate(times):
            picture = reader.next().asnumpy()
            width = round(picture.shape[1] * pixel_aspect)
            view = View(width, picture.shape[0], Affine.scaling(picture.shape[1] / width, 1))
            yield Frame(number, time, (picture,), view)
    except (decord.DECORDError, RuntimeError, StopIteration) as error:
        raise Rejected("unsupported", f"decord failed: {str(error).strip()[-200:]}") from error


def _inspect(path: str) -> tuple[float, list[float]]:
    """The shape of a pixel and each frame's time, from the packets alone."""
    with open_video(path) as (container, stream):
        codec = stream.codec_context.codec.canonical_name
        if container.format.name in ("mpegts", "mpeg") or codec in ("av1", "mpeg1video", "mpeg2video", "gif"):
            raise Rejected("unsupported", f"decord misreads {codec} in {container.format.name}")
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if pixel_aspect != 1 and next(container.decode(stream)).rotation:
            raise Rejected("unsupported", "it is rotated and has non-square pixels")
    with open_video(path) as (container, stream):
        stamps: list[float] = []
        for packet in container.demux(stream):
            if packet.is_discard or packet.is_corrupt:
                raise Rejected("unsupported", "it was trimmed by stream copy, or is damaged")
            if packet.size:
                stamps.append(float((len(stamps) if packet.pts is None else packet.pts) * packet.time_base))
    stamps.sort()
    return pixel_aspect, [stamp - stamps[0] for stamp in stamps]
