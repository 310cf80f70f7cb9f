"""Each frame shows its number in binary and a red top left corner, so order and turn can be read back."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest

from pipelines.media.frame import Affine, Frame
from pipelines.media.reading import read_frames
from pipelines.rejection import Rejected
from pipelines.sources.source import Media

WIDTH, HEIGHT, COUNT = 192, 128, 30
RED = (200, 40, 60)
EVEN = [40 * number for number in range(COUNT)]
UNEVEN = [40 * number + 120 * (number // 4) for number in range(COUNT)]


def picture(number):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[:64, :64] = RED
    pixels[64:] = np.repeat(255 * (number >> np.arange(6) & 1), 32)[:, None]
    return pixels


def write(path, **kind):
    # Run by root, SVT-AV1 gives the calling thread real-time priority for good, which starves later tests.
    with ThreadPoolExecutor(1) as throwaway:
        return throwaway.submit(encode, path, **kind).result()


def encode(path, codec="libx264", pixels="yuv420p", turns=0, mirror=False, squeeze=1, stamps=EVEN, **options):
    with av.open(
        str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}
    ) as container:
        stream = container.add_stream(codec, rate=25)
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000 if stamps is UNEVEN else 25)
        stored = [np.rot90(picture(n), -turns)[:, :: -squeeze if mirror else squeeze] for n in range(COUNT)]
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *stored[0].shape[:2], pixels
        context.sample_aspect_ratio = Fraction(squeeze)
        context.thread_count = 1
        for name, value in options.items():
            setattr(context, name, value)
        if turns or mirror:
            stream.set_display_rotation(90 * turns, hflip=mirror)
        for stamp, array in zip(stamps, stored, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(array), format="rgb24")
            frame = frame.reformat(format=pixels, dst_colorspace=options.get("colorspace"))
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def trim(source, path, skipped):
    """As `ffmpeg -ss -c copy` does: the packets before the start stay, hidden by an edit list."""
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for packet in original.demux(video=0):
            if packet.size:
                shift = round(Fraction(skipped, 25) / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                copy.mux(packet)
    return path


def read(path, decoder="pyav"):
    return list(read_frames(Media("video", str(path), 0, ""), decoder))


def shown_number(frame):
    pixels = frame.rgb()
    assert pixels.shape == (HEIGHT, WIDTH, 3)
    assert np.abs(pixels[32, 32].astype(int) - RED).max() < 8
    return int((pixels[96, 16::32, 1] > 128) @ (1 << np.arange(6)))


KINDS = {
    "plain.mp4": {},
    "quarter.mp4": {"turns": 1},
    "half.mov": {"turns": 2},
    "three-quarters.mp4": {"turns": 3},
    "mirrored.mp4": {"mirror": True},
    "variable-rate.mp4": {"stamps": UNEVEN},
    "10-bit.mkv": {"pixels": "yuv420p10le"},
    "444.mkv": {"pixels": "yuv444p"},
    "bt709.mp4": {"colorspace": 1},
    "full-range.avi": {"codec": "mjpeg", "pixels": "yuvj422p"},
    "av1.mp4": {"codec": "libsvtav1"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "broadcast.ts": {},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "wide-pixels.mp4": {"squeeze": 2},
    "wide-and-turned.mp4": {"squeeze": 2, "turns": 1},
}


@pytest.mark.parametrize("name", KINDS)
def test_frames_come_upright_in_order_and_on_time(tmp_path, name):
    frames = read(write(tmp_path / name, **KINDS[name]))
    assert (
        [shown_number(frame) for frame in frames] == [frame.number for frame in frames] == list(range(COUNT))
    )
    assert [1000 * frame.time for frame in frames] == pytest.approx(KINDS[name].get("stamps", EVEN), abs=1)


def test_a_trimmed_copy_starts_where_a_player_does(tmp_path):
    frames = read(trim(write(tmp_path / "whole.mp4"), tmp_path / "trimmed.mp4", 7))
    assert [shown_number(frame) for frame in frames] == list(range(7, COUNT))
    assert (frames[0].number, frames[0].time) == (0, 0)


@pytest.mark.parametrize("name", ["plain.mp4", "10-bit.mkv", "full-range.avi"])
def test_a_cut_off_file_is_rejected(tmp_path, name):
    path = write(tmp_path / name, **KINDS[name] | {"gop_size": 1})
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.6)])
    with pytest.raises(Rejected, match="truncated"):
        read(path)


def test_decord_is_right_or_refuses(tmp_path):
    pytest.importorskip("decord")
    right = set()
    paths = [write(tmp_path / name, **kind) for name, kind in KINDS.items()]
    for path in [*paths, trim(paths[0], tmp_path / "trimmed.mp4", 7)]:
        try:
            frames = read(path, "decord")
        except Rejected as rejection:
            assert rejection.reason == "unsupported"
            continue
        expected = read(path)
        assert [shown_number(frame) for frame in frames] == [shown_number(frame) for frame in expected], (
            path.name
        )
        assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in expected])
        right.add(path.name)
    assert right >= {"plain.mp4", "quarter.mp4", "variable-rate.mp4", "wide-pixels.mp4"}


@pytest.mark.parametrize("factor", [2, 3, 5, 9])
def test_a_reduction_keeps_its_place_and_does_not_alias(factor):
    ramp = np.indices((240, 240))[1].astype(np.uint8)
    reduced = Frame.of(ramp).grey(Affine.square(120, 110, 16 * factor, 16), 16, 16)
    assert reduced[8] == pytest.approx(120 + factor * (np.arange(16) - 7.5), abs=1.6)
    stripes = Frame.of(255 * (ramp % 2)).grey(Affine.square(120, 110, 16 * factor, 16), 16, 16)
    assert np.abs(stripes.astype(int) - 128).max() <= 1
