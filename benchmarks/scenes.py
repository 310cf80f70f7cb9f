"""Extraction on crowds, cuts, faceless stretches and stills."""

import itertools

from PIL import Image

from benchmarks.commands import cpu_seconds_a_copy, real_videos
from benchmarks.extraction import RATE, stock_rate
from benchmarks.footage import count_frames
from benchmarks.table import Row
from pipelines.media.video import read_video


def measure(work):
    crowd, cuts = real_videos("misc/crowd*"), real_videos("misc/short_hamilton*")
    faceless = real_videos("misc/face_noface*", "misc/no_face*")
    every_face = "--profile", "classroom", "--size", 224
    return [
        _beside_stock(
            "Many faces, 1080p", crowd, 8, work / "crowd", 10, every_face, ["--every-face", "--limit", 10]
        ),
        _beside_stock("Scene cuts", cuts, 20, work / "cuts", 10, ["--size", 224], ["--limit", 55]),
        _beside_stock(
            "Faceless stretches", faceless, 20, work / "faceless", 10, ["--size", 224], ["--limit", 25]
        ),
        _stills(work / "stills"),
    ]


def _beside_stock(name, paths, times, work, must, options, stock_options):
    ours = count_frames(paths) / cpu_seconds_a_copy(paths, times, work, *options)
    return Row(
        name, ours, RATE, "stock script", stock_rate(paths, work / "stock", *stock_options), must, 2 * must
    )


def _stills(work):
    """Frames of the real clips, from 360p to 1080p, saved as photographs are."""
    work.mkdir()
    for clip in real_videos(
        "crema-d/1009*", "intel/*.mkv", "misc/Wolf*", "misc/face_*", "misc/crowd*", "ravdess/s*"
    ):
        for frame in itertools.islice(read_video(str(clip)), 0, 45, 15):
            Image.fromarray(frame.rgb()).save(work / f"{clip.stem}-{frame.number}.jpg", quality=90)
    paths = sorted(work.glob("*.jpg"))
    ours = len(paths) / cpu_seconds_a_copy(paths, 30, work, "--size", 224)
    return Row(
        "Stills in the wild", ours, "images/CPU-s", "stock script", stock_rate(paths, work / "stock"), 2, 4
    )
