"""One-face extraction beside its peers, with the quality gate.

Ours is the whole command. A peer's time starts once it has loaded, so that a short run is fair to it.
"""

import math
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import av
import numpy as np

from benchmarks.commands import ROOT, build, real_videos, repeated, timed
from benchmarks.quality import compare
from benchmarks.table import Row
from schemas import open_dataset

ONE_FACE = ("crema-d/1*", "intel/*.mkv", "misc/Wolfgang*", "ravdess/01-*")
FRAMES = 20_000
RATE = "frames/CPU-s"


def measure(work):
    clips = real_videos(*ONE_FACE)
    frames = count_frames(clips)
    times = math.ceil(FRAMES / frames)
    source = repeated(clips, times, work / "clips")
    ours = frames * times / build(source, work / "out", "--size", 224).cpu_seconds

    peer = timed("benchmarks.mediapipe_peer", work / "mediapipe", *clips * 3, python=_mediapipe_python())
    stock, tuned = stock_rate(clips, work / "stock"), stock_rate(clips, work / "tuned", "--tuned")
    name = "Extraction, one face, 360p-480p, 224 crops"
    return [
        Row(name, ours, RATE, "MediaPipe Face Mesh", 3 * frames / float(peer.printed), 1.5, 2),
        Row(name, ours, RATE, "stock script", stock, 20, 30),
        Row(name, ours, RATE, "tuned stock script", tuned),
        *_gate(open_dataset(work / "out"), clips, work / "stock"),
    ]


def count_frames(paths):
    total = 0
    for path in paths:
        with av.open(str(path)) as video:
            video.streams.video[0].codec_context.thread_count = 1
            total += sum(1 for _ in video.decode(video=0))
    return total


def stock_rate(paths, output, *options):
    frames, seconds = timed("benchmarks.stock", output, *paths, *options).printed.split()
    return int(frames) / float(seconds)


def _gate(dataset, clips, stock):
    samples = defaultdict(list)
    for sample in dataset:
        if sample.source.startswith("0-"):
            samples[sample.source[2:]].append(sample)
    found = [compare(samples[clip.name], **np.load(stock / f"{clip.name}.npz")) for clip in clips]
    kept = 100 * sum(clip.kept for clip in found) / sum(clip.frames for clip in found)
    distance = float(np.median(np.concatenate([clip.distances for clip in found])))
    jitter = max(clip.jitter / clip.stock_jitter for clip in found)
    return [
        Row("Gate: stock's frames that are kept", kept, "%", must=99),
        Row(
            "Gate: median landmark distance from stock",
            distance,
            "eye spans",
            must=0.03,
            lower_is_better=True,
        ),
        Row("Gate: crop jitter, worst clip", jitter, "of stock's", must=1, lower_is_better=True),
    ]


def _mediapipe_python():
    """MediaPipe pins old versions of NumPy and protobuf."""
    folder = Path(os.environ.get("FACESHARDS_MEDIAPIPE", ROOT / ".peers" / "mediapipe"))
    if not folder.exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
        packages = ["mediapipe==0.10.21", f"av=={av.__version__}"]
        subprocess.run([*uv, "pip", "install", "--quiet", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"
