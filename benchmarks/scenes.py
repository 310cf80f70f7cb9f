"""Extraction on large frames, crowds, cuts, faceless stretches and stills."""

import itertools
import time

import cv2
from PIL import Image

from benchmarks.commands import build, real_videos, repeated
from benchmarks.extraction import RATE, count_frames, stock_rate
from benchmarks.table import Row
from pipelines.media.video import read_video
from pipelines.synthetic import write_video


def measure(work):
    hd = real_videos("ravdess/sample_*")
    enlarged = (
        cv2.resize(f.rgb(), (1920, 1080), interpolation=cv2.INTER_CUBIC) for f in read_video(str(hd[1]))
    )
    full_hd = [write_video(work / "1080p.mp4", enlarged, 30)]
    crowd, cuts = real_videos("misc/crowd*"), real_videos("misc/short_hamilton*")
    faceless = real_videos("misc/face_noface*", "misc/no_face*")
    every_face = "--profile", "classroom", "--size", 224
    return [
        _beside_decoding("Extraction at 720p", hd, 30, work / "720p"),
        _beside_decoding("Extraction at 1080p (enlarged from 720p)", full_hd, 50, work / "1080p"),
        _beside_stock(
            "Many faces, 1080p", crowd, 8, work / "crowd", 10, every_face, ["--every-face", "--limit", 10]
        ),
        _beside_stock("Scene cuts", cuts, 20, work / "cuts", 10, ["--size", 224], ["--limit", 55]),
        _beside_stock(
            "Faceless stretches", faceless, 20, work / "faceless", 10, ["--size", 224], ["--limit", 25]
        ),
        _stills(work / "stills"),
    ]


def _ours(paths, times, work, *options):
    cost = build(repeated(paths, times, work / "in"), work / "out", "--max-rejected", 1, *options)
    return cost.cpu_seconds / times


def _beside_decoding(name, paths, times, work):
    start = time.process_time()
    frames = count_frames(paths * 3) / 3
    decoding = (time.process_time() - start) / 3
    ours = _ours(paths, times, work, "--size", 224)
    return Row(
        name, 1000 * ours / frames, "CPU-ms/frame", "decoding alone", 1000 * decoding / frames, 2, 1.5, True
    )


def _beside_stock(name, paths, times, work, must, options, stock_options):
    ours = count_frames(paths) / _ours(paths, times, work, *options)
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
    ours = len(paths) / _ours(paths, 30, work, "--size", 224)
    return Row(
        "Stills in the wild", ours, "images/CPU-s", "stock script", stock_rate(paths, work / "stock"), 2, 4
    )
