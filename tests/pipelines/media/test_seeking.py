"""Over containers, codecs, B-frames and rates: every way of reading gives each frame its number and time."""

import random
from fractions import Fraction

import numpy as np
import pytest

from pipelines.extraction.span_frames import RangeDemand, SpanFrames
from pipelines.media import stretches
from pipelines.media.container import VideoFile, open_video
from pipelines.media.reading import read_frames
from pipelines.media.stretches import Stretch
from pipelines.sources.source import Media, Span
from schemas.settings import Settings
from tests.numbered import remux, shown_number, write_numbered

COUNT = 420
RATES = (25, Fraction(30000, 1001), 50, Fraction(24000, 1001))
X264_BEHAVES = {"x264-params": "scenecut=0:b-adapt=0"}
OPEN_GOP = {"x264-params": "scenecut=0:b-adapt=0:open-gop=1"}
KINDS = [
    *(
        (suffix, "libx264", b, X264_BEHAVES)
        for suffix in ["mp4", "mkv", "ts", "flv", "avi", "asf"]
        for b in (0, 3)
    ),
    ("mp4", "libx264", 3, OPEN_GOP),
    ("h264", "libx264", 3, X264_BEHAVES),
    *((suffix, "libx265", 3, {"preset": "ultrafast"}) for suffix in ("mp4", "mkv", "ts")),
    *((suffix, "mpeg4", b, {"qmax": "4"}) for suffix in ("avi", "mp4") for b in (0, 2)),
    *((suffix, "mpeg2video", 2, {"qmax": "4"}) for suffix in ("mpg", "ts", "mxf")),
    ("webm", "libvpx", 0, {"deadline": "realtime"}),
    ("webm", "libvpx-vp9", 0, {"deadline": "realtime", "cpu-used": "8"}),
    ("avi", "mjpeg", 0, {}),
    ("wmv", "wmv2", 0, {"qmax": "4"}),
]


def read(media, spans=(Span(),), fps=None, stretch=Stretch()):  # noqa: B008
    ranges = [SpanFrames(media, span, Settings(fps=fps), stretch) for span in spans]
    frames = read_frames(media, demand=RangeDemand(ranges, stretch, None), entry=stretch.entry)
    return [(frame.number, frame.time, frame.planes[0].tobytes()) for frame in frames]


def video(path):
    return Media("video", str(path), path.stat().st_size, "")


@pytest.mark.parametrize("seed", range(len(KINDS)), ids=lambda seed: "-".join(map(str, KINDS[seed][:3])))
def test_seeking_skipping_and_cutting_give_the_frames_of_reading_in_order(tmp_path, monkeypatch, seed):
    suffix, codec, b_frames, options = KINDS[seed]
    draw = random.Random(seed)
    rate = 25 if suffix == "mxf" else draw.choice(RATES)
    path = write_numbered(
        tmp_path / f"a.{suffix}", COUNT, codec, rate, b_frames, draw.choice((12, 40)), 0, options
    )
    media = video(path)
    frames = list(read_frames(media))
    assert [shown_number(frame.rgb()) for frame in frames] == [f.number for f in frames] == list(range(COUNT))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(COUNT) / float(rate), abs=0.002)

    every = read(media)
    first, second = sorted(draw.sample(range(150, COUNT - 20, 20), 2))
    spans = Span(onset=first, offset=first + 9), Span((second - 0.5) / rate, (second + 9.5) / rate)
    assert read(media, spans) == every[first : first + 10] + every[second : second + 10]
    ticks = [int(2 * (time + 1e-4)) for _, time, _ in every]
    assert read(media, fps=2) == [every[ticks.index(tick)] for tick in sorted(set(ticks))]

    monkeypatch.setattr(stretches, "STRETCH_FRAMES", 110)
    with open_video(media.url) as opened:
        cut = stretches.find_stretches(opened, media.size)
    seekable = suffix in ("mp4", "mkv", "flv", "ts", "webm") and (codec, b_frames) != ("mpeg4", 2)
    assert len(cut) > 2 or not seekable or options is OPEN_GOP
    for fps in (None, 2):
        parts = [[one for one in read(media, fps=fps, stretch=s) if one[0] < (s.end or COUNT)] for s in cut]
        assert [frame for part in parts for frame in part] == read(media, fps=fps)


def test_a_copy_of_an_avi_with_b_frames_keeps_its_times(tmp_path):
    original = write_numbered(tmp_path / "a.avi", 60, "mpeg4", options={"qmax": "4"})
    frames = list(read_frames(video(remux(original, tmp_path / "a.mp4"))))
    assert [shown_number(frame.rgb()) for frame in frames] == list(range(60))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 25, abs=0.002)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_late_range_decodes_little(tmp_path, monkeypatch, suffix):
    media, decoded, decode = video(write_numbered(tmp_path / f"a.{suffix}", 900)), [], VideoFile.decode
    monkeypatch.setattr(VideoFile, "decode", lambda *given: decoded.append(1) or decode(*given))
    assert [number for number, _, _ in read(media, [Span(34, 35)])] == list(range(850, 875))
    assert len(decoded) < 25 + 30 + 5


def test_a_damaged_packet_costs_only_its_frame(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", 40, b_frames=0, gop=1)
    with open_video(str(path)) as opened:
        place = list(opened.packets())[17].pos
    data = bytearray(path.read_bytes())
    data[place : place + 4] = b"\xff" * 4
    path.write_bytes(data)
    frames = list(read_frames(video(path)))
    assert [(shown_number(f.rgb()), f.number, round(25 * f.time)) for f in frames] == [
        (n, n, n) for n in range(40) if n != 17
    ]


def test_a_slow_video_is_whole(tmp_path):
    assert len(read(video(write_numbered(tmp_path / "a.mp4", 8, rate=1)))) == 8
