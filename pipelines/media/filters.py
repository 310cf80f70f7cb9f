"""FFmpeg's filters, for the frames that a player would not show as they are stored."""

import functools
import itertools
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
from av.filter.graph import Graph

_HDR_TRANSFERS = (16, 18)  # PQ and HLG.
_PROGRESSIVE = (0, 1)  # Field orders: unknown, and stated.
_TO_BT709 = "out_primaries=bt709:out_transfer=bt709:out_color_matrix=bt709"
_SMALLEST_SIDE = 16
_shared_graphs = threading.Lock()


def is_interlaced(stream: av.VideoStream) -> bool:
    return stream.codec_context.field_order not in _PROGRESSIVE


def needs_filter(stream: av.VideoStream) -> bool:
    return is_interlaced(stream) or stream.codec_context.color_trc in _HDR_TRANSFERS


def deinterlaced[T](frames: Iterable[tuple[T, av.VideoFrame]]) -> Iterator[tuple[T, av.VideoFrame]]:
    """One whole frame for each frame, with the value that came with it. Progressive ones pass unchanged."""
    for shape, run in itertools.groupby(frames, lambda frame: _interlaced_shape(frame[1])):
        if shape is None:
            yield from run
            continue
        graph = _graph(*shape, ("bwdif", "mode=send_frame"))
        values: deque[T] = deque()
        for number, (value, picture) in enumerate(run):
            values.append(value)
            picture.pts = number
            graph.vpush(picture)
            if number:  # The filter looks one frame ahead.
                yield values.popleft(), graph.vpull()
        graph.vpush(None)
        yield values.popleft(), graph.vpull()


def in_standard_range(picture: av.VideoFrame) -> av.VideoFrame:
    """An HDR frame as 8-bit BT.709. Any other is given back."""
    if picture.color_trc not in _HDR_TRANSFERS:
        return picture
    with _shared_graphs:
        graph = _tone_mapper(picture.width, picture.height, picture.format.name, picture.color_trc)
        graph.vpush(picture)
        return graph.vpull()


@functools.lru_cache(4)
def _tone_mapper(width: int, height: int, pixels: str, transfer: int) -> Graph:
    """Kept from file to file, as its colour table takes seconds to compute. Each transfer has its own."""
    return _graph(width, height, pixels, ("scale", _TO_BT709), ("format", "yuv420p"))


def _interlaced_shape(picture: av.VideoFrame) -> tuple[int, int, str] | None:
    if picture.interlaced_frame and min(picture.width, picture.height) >= _SMALLEST_SIDE:
        return picture.width, picture.height, picture.format.name
    return None


def _graph(width: int, height: int, pixels: str, *filters: tuple[str, str]) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(width=width, height=height, format=pixels, time_base=Fraction(1, 1000))
    graph.link_nodes(source, *itertools.starmap(graph.add, filters), graph.add("buffersink")).configure()
    return graph
