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
_COLUMNS = ("path", "label", "subject", "subject_b", "expressions_a", "expressions_b")
_TAKES, _SLICES, _FPS, _SLICE_FRAMES = 12, 4, 2, 6


def compose(folder):
    """Three couples of six actors, with twelve videos of each pattern. The table also says what they act."""
    labels = real_videos("java-sed/labels.csv")[0]
    clips, rows, random = {}, [], np.random.default_rng(0)
    for row in csv.DictReader(labels.read_text().splitlines()):
        clips.setdefault((row["subject"], row["label"]), []).append(labels.with_name(row["path"]))
    actors = sorted({actor for actor, _ in clips})
    folder.mkdir(parents=True, exist_ok=True)
    for couple, pattern, take in itertools.product(zip(actors[::2], actors[1::2]), PATTERNS, range(_TAKES)):  # noqa: B905
        frames, acted = [], []
        for _ in range(_SLICES):
            first, other = random.choice(_SHOWN, 2, replace=False)
            second = {"mirrors": first, "ignores": "neutral", "differs": other}[pattern]
            acted.append((first, second))
            sides = [_frames(random.choice(clips[key])) for key in zip(couple, (first, second), strict=True)]
            frames += map(np.hstack, zip(*sides, strict=True))
        rows.append(
            (f"{couple[0]}-{pattern}-{take}.mp4", pattern, *couple, *map(" ".join, zip(*acted, strict=True)))
        )
        _write(folder / rows[-1][0], frames)
    (folder / "labels.csv").write_bytes(csv_bytes(_COLUMNS, rows))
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
    table = compose(work / "videos")
    build(table, work / "data", "--profile", "pair", "--folds", 3)
    for data, model in itertools.product((table, work / "data"), MODELS):
        results = training.train(
            f"interaction_{model}",
            data,
            work / f"{model}-{data.stem}",
            overrides={"slices": _SLICES, "folds": 3},
            machine=training.Machine(quiet=True),
        )
        print(f"{model} on {data.name}: {results.accuracy:.1%} of {results.scored}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
