"""`training.predict` with the default model: on a one-face video beside the stock script, and on photos.

Ours is the whole command, with its caches filled. Stock has the same classifier, and runs on the video's
first frames only, so its start-up is not counted against it.
"""

import itertools
import tarfile
from pathlib import Path

import av

from benchmarks.commands import DATA, medians, repeated, timed
from benchmarks.table import Row
from pipelines import synthetic
from training.methods.included import DEFAULT_MODEL

FRAMES = 4500
STOCK_FRAMES = 97
PHOTOS = 2000
_FPS = 25
_REAL_CLIP = "video/misc/WolfgangLanger_Pexels.mp4"


def measure(work: Path) -> list[Row]:
    work.mkdir(parents=True, exist_ok=True)
    clip, kind = _one_face()
    short = synthetic.write_video(work / "short.mp4", clip[: 10 * _FPS], _FPS)
    there_and_back = itertools.cycle(clip + clip[::-1])
    long = synthetic.write_video(work / "long.mp4", itertools.islice(there_and_back, FRAMES), _FPS)

    def cpu_seconds(source, *options):
        command = ("training.predict", source, "--output", work / "out.csv", *options)
        return medians(lambda: timed(*command).cpu_seconds)[0]

    cpu_seconds(short)
    script = ("benchmarks.prediction_stock", DEFAULT_MODEL, long, STOCK_FRAMES)
    (stock,) = medians(lambda: float(timed(*script).printed))
    beside = ("frames/CPU-s", "stock script, same classifier", (STOCK_FRAMES - 1) / stock)
    pages = ("--summary", work / "summary.csv", "--report", work / "report.html")
    photos, photo_kind = _photos(work)
    each = 1000 * cpu_seconds(photos) / PHOTOS
    return [
        Row(f"predict on a {kind} 360p video", FRAMES / cpu_seconds(long), *beside, 15, 25),
        Row(f"predict with `--summary --report`, {10 * _FPS} frames", cpu_seconds(short, *pages), "CPU-s"),
        Row(f"The same, {FRAMES:,} frames", cpu_seconds(long, *pages), "CPU-s"),
        Row(f"predict on {PHOTOS:,} small {photo_kind} photos", each, "CPU-ms each", "", None, 12, 6, True),
    ]


def _one_face():
    real = DATA / _REAL_CLIP
    if not real.exists():
        return list(synthetic.render_clip(frames=250, size=(640, 360))), "synthetic"
    with av.open(str(real)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], "real"


def _photos(work):
    """Two copies of each photo."""
    if real := (DATA / "fairface.tar.gz").exists():
        with tarfile.open(DATA / "fairface.tar.gz") as archive:
            archive.extractall(work / "originals", filter="data")
    else:
        synthetic.write_stills(work / "originals", subjects=PHOTOS // 6 + 1)
    folder = work / "photos"
    for number, path in enumerate(sorted((work / "originals").rglob("*.jpg"))[: PHOTOS // 2]):
        repeated([path], 2, folder / str(number))
    return folder, "real" if real else "synthetic"
