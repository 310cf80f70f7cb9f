"""`training.predict` on a one-face video, beside the stock script with the same classifier.

Ours is the whole command, with its caches filled. Stock runs on the video's first frames only, so its
start-up is not counted against it.
"""

import csv
import itertools
from pathlib import Path

import av
import numpy as np

from benchmarks.commands import DATA, timed
from benchmarks.table import Row
from pipelines import synthetic
from training.methods.still import SHIPPED

FRAMES = 4500
STOCK_FRAMES = 161
_FPS = 25
_REAL_CLIP = "video/misc/WolfgangLanger_Pexels.mp4"


def measure(work: Path) -> list[Row]:
    work.mkdir(parents=True, exist_ok=True)
    clip, kind = _one_face()
    short = synthetic.write_video(work / "short.mp4", clip, _FPS)
    there_and_back = itertools.cycle(clip + clip[::-1])
    long = synthetic.write_video(work / "long.mp4", itertools.islice(there_and_back, FRAMES), _FPS)

    def predict(video, *options):
        seconds = timed("training.predict", video, "--output", work / "out.csv", *options).cpu_seconds
        with (work / "out.csv").open() as file:
            return [row["prediction"] for row in csv.DictReader(file)], seconds

    quick = predict(short)[0]
    exact, exact_seconds = predict(short, "--exact")
    ours = FRAMES / predict(long)[1]
    stock = (STOCK_FRAMES - 1) / float(
        timed("benchmarks.prediction_stock", SHIPPED, long, STOCK_FRAMES).printed
    )
    agreed = 100 * float(np.mean(np.array(quick) == np.array(exact)))
    beside = ("frames/CPU-s", "stock script, same classifier", stock)
    return [
        Row(f"predict on a {kind} 360p video", ours, *beside, 8, 15),
        Row("The same with `--exact`", len(exact) / exact_seconds, *beside),
        Row("predict: labels equal to those of `--exact`", agreed, "%"),
    ]


def _one_face():
    real = DATA / _REAL_CLIP
    if not real.exists():
        return list(synthetic.render_clip(frames=250, size=(640, 360))), "synthetic"
    with av.open(str(real)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], "real"
