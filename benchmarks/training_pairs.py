"""The interaction methods on synthetic pairs, composed from Java-SED's real clips.

python -m benchmarks.training_pairs FOLDER
"""

import csv
import functools
import itertools
import sys
from pathlib import Path

import av
import numpy as np

import training
from benchmarks.commands import build, real_videos
from schemas.tables.spreadsheet import csv_bytes

MODELS = ("fcn", "cnn", "lstm", "bayes", "knn", "tree")
PATTERNS = ("mirrors", "ignores", "differs")
"""In each slice, B shows what A shows, stays neutral, or shows something else."""
_SHOWN = ("anger", "fear", "happiness", "sadness", "surprise")
_TAKES, _SLICES, _FPS, _SLICE_FRAMES = 12, 4, 2, 6


def compose(folder):
    """Three couples, of six different actors, each with twelve videos of each pattern."""
    labels = real_videos("java-sed/labels.csv")[0]
    clips, rows, random = {}, [], np.random.default_rng(0)
    for row in csv.DictReader(labels.read_text().splitlines()):
        clips.setdefault((row["subject"], row["label"]), []).append(labels.with_name(row["path"]))
    actors = sorted({actor for actor, _ in clips})
    folder.mkdir(parents=True, exist_ok=True)
    for couple, pattern, take in itertools.product(zip(actors[::2], actors[1::2]), PATTERNS, range(_TAKES)):  # noqa: B905
        frames = []
        for _ in range(_SLICES):
            first, other = random.choice(_SHOWN, 2, replace=False)
            second = {"mirrors": first, "ignores": "neutral", "differs": other}[pattern]
            sides = [_frames(random.choice(clips[key])) for key in zip(couple, (first, second), strict=True)]
            frames += map(np.hstack, zip(*sides, strict=True))
        rows.append((f"{couple[0]}-{pattern}-{take}.mp4", pattern, *couple))
        _write(folder / rows[-1][0], frames)
    (folder / "labels.csv").write_bytes(csv_bytes(("path", "label", "subject", "subject_b"), rows))
    return folder / "labels.csv"


@functools.cache
def _frames(clip):
    with av.open(str(clip)) as video:
        frames = list(video.decode(video=0))
    chosen = np.linspace(0, len(frames) - 1, _SLICE_FRAMES + 2).astype(int)[1:-1]
    return [frames[number].to_ndarray(format="rgb24", width=320, height=240) for number in chosen]


def _write(path, frames):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", _FPS, {"preset": "veryfast"}, width=640, height=240)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def main(work):
    if not (work / "data").exists():
        build(compose(work / "videos"), work / "data", "--profile", "pair", "--folds", 3)
    for model, empathy in itertools.product(MODELS, (True, False)):
        results = training.train(
            f"interaction_{model}",
            work / "data",
            work / f"{model}-{empathy}",
            overrides={"slices": _SLICES, "empathy": empathy},
            machine=training.Machine(quiet=True),
        )
        print(f"{model}, empathy={empathy}: {results.accuracy:.1%} of {results.scored}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
