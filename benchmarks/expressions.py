"""What `training.predict` says with the included models: on FER+'s test images, and on real clips."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import cv2

from benchmarks.commands import DATA, real_videos, timed, unpacked_fer2013
from benchmarks.table import Row
from pipelines.sources.layouts.ferplus import EMOTIONS, majority

_MODELS = ("ferplus", "fer2013")
_SIDES = {48: (85, 89), 32: (None, None), 24: (78, 84), 16: (None, None), 12: (None, None)}
"""The must and the goal of the default model, by the side to which the images are shrunk."""


def measure(work):
    yield from _test_images(work)
    for model in _MODELS:
        yield from _clips(work, model)


def _test_images(work):
    """PrivateTest's images that have a label by FER+'s published rule."""
    images, ballots = unpacked_fer2013(work), _read(DATA / "ferplus" / "fer2013new.csv")
    labels = {}
    for row in _read(DATA / "ferplus" / "rows.csv"):
        ballot = ballots[int(row["row"])]
        label = majority({name: int(ballot[name]) for name in (*EMOTIONS, "unknown", "NF")})
        if row["path"] and label and ballot["Usage"] == "PrivateTest":
            labels[f"{row['row']}.png"] = label
            image = cv2.imread(str(images / row["path"]), cv2.IMREAD_GRAYSCALE)
            for side in _SIDES:
                (work / str(side)).mkdir(exist_ok=True)
                small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
                cv2.imwrite(str(work / str(side) / f"{row['row']}.png"), small)
    for model, side in [*(("ferplus", side) for side in _SIDES), ("fer2013", 48), ("fer2013", 24)]:
        rows = _predict(work, model, work / str(side), "--cropped", "--min-face-size", 0)
        right = Counter(row["prediction"] for row in rows if row["prediction"] == labels[_name(row)])
        must, goal = _SIDES[side] if model == "ferplus" else (None, None)
        title = f"`{model}` on FER+'s {len(labels):,} test images at {side} pixels"
        yield Row(title, 100 * right.total() / len(labels), "%", must=must, goal=goal)
        if (model, side) == ("ferplus", 48):
            for name, count in Counter(labels.values()).most_common():
                yield Row(f"Its {count} {name} images", 100 * right[name] / count, "%")


def _clips(work, model):
    table = real_videos("java-sed/labels.csv")[0]
    labels = {row["path"]: row["label"] for row in _read(table)}
    sums = defaultdict(Counter)
    for row in _predict(work, model, table):
        sums[_name(row)].update({name: float(row.get(f"p_{name}") or 0) for name in EMOTIONS})
    for among, classes in (("its own classes", EMOTIONS), ("the six", sorted(set(labels.values())))):
        right = sum(max(classes, key=sums[clip].__getitem__) == label for clip, label in labels.items())
        yield Row(f"`{model}` on Java-SED, mean over a clip, among {among}", 100 * right / len(labels), "%")
    said = defaultdict(Counter)
    for row in _predict(work, model, *real_videos("intel/classroom.gif", "crema-d/100*")):
        said[_name(row)][row["prediction"] or "nothing"] += 1
    for clip, counts in said.items():
        for name, count in counts.most_common():
            yield Row(f"`{model}` on {clip}, {counts.total()} rows: {name}", count, "rows")


def _predict(work, model, *arguments):
    timed("training.predict", *arguments, "--checkpoint", model, "--output", work / "faces.csv")
    return _read(work / "faces.csv")


def _name(row):
    return Path(row["source"]).name


def _read(path):
    with path.open() as file:
        return list(csv.DictReader(file))
