"""What `training.predict` says with the included model: on FER2013's PrivateTest, and on real clips."""

import csv
from collections import Counter, defaultdict

import training
from benchmarks.commands import build, real_videos, timed, unpacked_fer2013
from benchmarks.table import Row
from schemas import open_dataset

_CLIPS = ("crema-d/100*", "intel/head-pose-face-detection-male.gif")


def measure(work):
    return [*_private_test(work), *_clips(work)]


def _private_test(work):
    images = unpacked_fer2013(work)
    build(images, work / "data")
    tests = [row for row in open_dataset(work / "data").index.to_pylist() if row["split"] == "test"]
    (images / "tests.csv").write_text("\n".join(["path", *(row["source"] for row in tests)]))
    said = {row["source"]: row["prediction"] for row in _predict(work, images / "tests.csv", "--cropped")}
    results = training.score(work / "data", {row["example"]: said[row["source"]] for row in tests})
    return [
        Row("PrivateTest through `predict --cropped`", 100 * results.accuracy, "%", must=70, goal=73.7),
        Row("Its images with no copy in training", 100 * results.without_copies.accuracy, "%"),
        *(Row(f"Its {name} images", 100 * recall, "%") for name, recall in results.recall.items()),
    ]


def _clips(work):
    said = defaultdict(Counter)
    for row in _predict(work, *real_videos(*_CLIPS)):
        said[row["source"].rpartition("/")[2]][row["prediction"]] += 1
    return [
        Row(f"{clip}, {counts.total()} frames: {name}", 100 * count / counts.total(), "%")
        for clip, counts in said.items()
        for name, count in counts.most_common()
    ]


def _predict(work, *arguments):
    timed("training.predict", *arguments, "--output", work / "faces.csv")
    with (work / "faces.csv").open() as file:
        return list(csv.DictReader(file))
