"""Videos whose frames show their own number, as 16 bits in black and white."""

from fractions import Fraction

import av
import numpy as np

SIDE = 64
_BITS = np.arange(16)


def numbered_picture(number, grain=0):
    cells = 255 * (number >> _BITS & 1).reshape(4, 4)
    picture = np.kron(cells, np.ones((SIDE // 4, SIDE // 4), int))
    if grain:  # It makes the file large enough to be cut into stretches.
        picture = np.abs(picture - np.random.default_rng(number).integers(grain, size=picture.shape))
    return picture.astype(np.uint8)


def shown_number(picture):
    """From a square picture of any size, grey or RGB."""
    side = len(picture)
    cells = picture.reshape(4, side // 4, 4, side // 4, -1).mean(axis=(1, 3, 4))
    return int((cells.ravel() > 128) @ (1 << _BITS))


def write_numbered(path, count, codec="libx264", rate=25, b_frames=2, gop=30, grain=0, options=None):
    with av.open(str(path), "w") as container:
        quiet = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, rate, quiet | (options or {}), width=SIDE, height=SIDE)
        context = stream.codec_context
        context.max_b_frames, context.gop_size, context.thread_count = b_frames, gop, 1
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered_picture(number, grain), "gray")
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(source, path):
    """As `ffmpeg -c copy` does."""
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for packet in original.demux(video=0):
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return path
