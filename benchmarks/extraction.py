"""One-face extraction beside its peers, with the quality gate.

Ours is the whole command with one worker. A peer's time starts once it has loaded.
"""

import math
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import av
import numpy as np

from benchmarks.commands import ROOT, build, medians, real_videos, repeated, timed
from benchmarks.footage import count_frames, reencoded
from benchmarks.quality import compare
from benchmarks.table import Row
from schemas import open_dataset

ONE_FACE = ("crema-d/1*", "intel/*.mkv", "misc/Wolfgang*", "ravdess/01-*")
FRAMES = 16_000
RATE = "frames/CPU-s"


def measure(work):
    java = real_videos("java-sed/*.mp4")
    sets = {
        "13 clips of four sources, 360p to 480p": real_videos(*ONE_FACE),
        "Java-SED, 360×270": java,
        "Java-SED re-encoded, 640×480 at 25 fps": [
            reencoded([clip], work / "480p" / clip.name, (640, 480), 25) for clip in java[::7]
        ],
    }
    for number, (name, clips) in enumerate(sets.items()):
        row = _beside_mediapipe(name, clips, work / str(number))
        yield row
        if not number:
            yield Row(row.path, row.ours, RATE, "stock script", stock_rate(clips, work / "stock"), 20, 30)
            yield Row(
                row.path, row.ours, RATE, "tuned stock script", stock_rate(clips, work / "tuned", "--tuned")
            )
            yield from _gate("", open_dataset(work / "0" / "out"), clips, work / "stock")
    stock_rate(java[::25], work / "stock")
    yield from _gate(" on Java-SED", open_dataset(work / "1" / "out"), java[::25], work / "stock")


def _beside_mediapipe(name, clips, work):
    frames = count_frames(clips)
    times = math.ceil(FRAMES / frames)
    source, some = repeated(clips, times, work / "clips"), clips[:: 7 if times == 1 else 1]
    ours, theirs = medians(
        lambda: build(source, work / "out", "--size", 224, "--workers", 1).cpu_seconds,
        lambda: float(
            timed("benchmarks.mediapipe_peer", work / "peer", *some, python=mediapipe_python()).printed
        ),
    )
    return Row(name, frames * times / ours, RATE, "MediaPipe", count_frames(some) / theirs, 2, 3)


def stock_rate(paths, output, *options):
    frames, seconds = timed("benchmarks.stock", output, *paths, *options).printed.split()
    return int(frames) / float(seconds)


def _gate(where, dataset, clips, stock):
    samples = defaultdict(list)
    for sample in dataset:
        if sample.source.startswith("0-"):
            samples[sample.source[2:]].append(sample)
    found = [compare(samples[clip.name], **np.load(stock / f"{clip.name}.npz")) for clip in clips]
    kept = 100 * sum(clip.kept for clip in found) / sum(clip.frames for clip in found)
    distance = float(np.median(np.concatenate([clip.distances for clip in found])))
    jitter = max(clip.jitter / clip.stock_jitter for clip in found)
    return [
        Row(f"Gate{where}: stock's frames that are kept", kept, "%", must=99),
        Row(
            f"Gate{where}: median landmark distance from stock",
            distance,
            "eye spans",
            must=0.03,
            lower_is_better=True,
        ),
        Row(f"Gate{where}: crop jitter, worst clip", jitter, "of stock's", must=1, lower_is_better=True),
    ]


def mediapipe_python():
    """Later releases come without Face Mesh's models. This one needs an old Python, NumPy and protobuf."""
    folder = Path(os.environ.get("FACESHARDS_MEDIAPIPE", ROOT / ".peers" / "mediapipe"))
    if not folder.exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "--quiet", "--python", ">=3.11,<3.13", folder], check=True)
        packages = ["mediapipe==0.10.21", f"av=={av.__version__}"]
        subprocess.run([*uv, "pip", "install", "--quiet", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"
