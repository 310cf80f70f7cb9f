"""`training.predict` on a one-face video, beside the stock script with the same classifier.

Ours is the whole command, with its caches filled. Stock runs on the video's first frames only, so its
start-up is not counted against it.
"""

import csv
import itertools
import resource
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

import training
from benchmarks.commands import DATA
from benchmarks.table import Row
from pipelines import build_dataset, synthetic
from training.still import SHIPPED

FRAMES = 4500
STOCK_FRAMES = 161
_FPS = 25
_REAL_CLIP = "video/misc/WolfgangLanger_Pexels.mp4"


def measure(work: Path) -> list[Row]:
    work.mkdir(parents=True, exist_ok=True)
    weights = SHIPPED if SHIPPED.exists() else _untrained(work)
    clip, kind = _one_face()
    short = synthetic.write_video(work / "short.mp4", clip, _FPS)
    there_and_back = itertools.cycle(clip + clip[::-1])
    long = synthetic.write_video(work / "long.mp4", itertools.islice(there_and_back, FRAMES), _FPS)

    def predict(video, *options):
        _, seconds = _run(
            "training.predict", video, "--checkpoint", weights, "--output", work / "out.csv", *options
        )
        with (work / "out.csv").open() as file:
            return [row["prediction"] for row in csv.DictReader(file)], seconds

    quick, exact = predict(short)[0], predict(short, "--exact")[0]
    ours = FRAMES / predict(long)[1]
    stock = (STOCK_FRAMES - 1) / float(_run("benchmarks.prediction_stock", weights, long, STOCK_FRAMES)[0])
    rows = [
        Row(
            f"predict on a {kind} 360p video",
            ours,
            "frames/CPU-s",
            "stock script, same classifier",
            stock,
            8,
            15,
        )
    ]
    if weights == SHIPPED:
        agreed = 100 * np.mean(np.array(quick) == np.array(exact))
        rows.append(Row("predict: labels equal to those of --exact", float(agreed), "%"))
    return rows


def _one_face():
    real = DATA / _REAL_CLIP
    if not real.exists():
        return list(synthetic.render_clip(frames=250, size=(640, 360))), "synthetic"
    with av.open(str(real)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], "real"


def _untrained(work):
    """The packaged model's network, after one step: its cost doesn't depend on its weights."""
    table = synthetic.write_stills(work / "crops", subjects=2, cropped=True)
    stills = build_dataset(table, work / "stills", cropped=True, quiet=True)
    settings = {"epochs": 1, "max_steps": 1, "batch_size": 4, "pretrained": False}
    machine = training.Machine(quiet=True)
    training.train(
        "resnet18",
        stills.url,
        work / "run",
        recipe="fer2013",
        overrides=settings,
        final=True,
        machine=machine,
    )
    return work / "run/final/model.safetensors"


def _run(module, *arguments):
    """A command's output, and the CPU-seconds of all its processes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
