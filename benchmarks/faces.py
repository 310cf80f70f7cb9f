"""Are faces found, told apart and posed rightly? Nothing here is timed."""

import csv
import tarfile
from collections import defaultdict

import numpy as np
from PIL import Image

from benchmarks import composed
from benchmarks.commands import DATA, build, real_videos, timed
from benchmarks.extraction import mediapipe_python
from benchmarks.table import Row
from schemas import open_dataset

RECORDINGS = 36


def measure(work):
    yield from _tracks(work / "composed")
    yield from _poses(work / "poses")
    yield from _recall(work / "fairface")


def _tracks(work):
    (work / "in").mkdir(parents=True)
    truth = {
        f"{n}.mp4": composed.compose(work / "in" / f"{n}.mp4", composed.HELD_OUT, n)
        for n in range(RECORDINGS)
    }
    build(work / "in", work / "out", "--profile", "classroom")
    shown = defaultdict(set)
    for sample in open_dataset(work / "out"):
        centres = sample.boxes[:, ::2].mean(axis=1)
        shown[sample.source, sample.track] |= set(
            map(truth[sample.source].person, sample.frame_numbers, centres, strict=True)
        )
    people = sum(len({*recording.left, *recording.right}) for recording in truth.values())
    mixed = sum(len(names) > 1 for names in shown.values())
    yield Row(
        f"Tracks that hold two people, in {RECORDINGS} composed recordings",
        mixed,
        f"of {len(shown)}",
        "",
        None,
        0,
        None,
        True,
    )
    yield Row("Tracks a person", len(shown) / people, "", must=1.3, lower_is_better=True)


def _poses(work):
    clips = real_videos("intel/head-pose*.gif")
    work.mkdir()
    timed("benchmarks.mediapipe_poses", work / "theirs.npz", *clips, python=mediapipe_python())
    theirs, pairs = np.load(work / "theirs.npz")["poses"], []
    for place, clip in enumerate(clips):
        build(clip, work / "out", "--profile", "classroom")
        for sample in open_dataset(work / "out"):
            for number, (left, _, right, _), pose in zip(
                sample.frame_numbers, sample.boxes, sample.poses, strict=True
            ):
                same = theirs[
                    (theirs[:, :2] == (place, number)).all(1) & (left < theirs[:, 2]) & (theirs[:, 2] < right)
                ]
                pairs += [(pose[:2], row[4:]) for row in same[:1]]
    for name, angles, must in zip(("Yaw", "Pitch"), np.transpose(pairs), (0.9, 0.8), strict=True):
        yield Row(
            f"{name} beside MediaPipe's, {len(pairs)} faces",
            np.corrcoef(angles)[0, 1],
            "correlation",
            must=must,
        )


def _recall(work):
    from benchmarks.stock import stock_mtcnn

    with tarfile.open(DATA / "fairface.tar.gz") as archive:
        archive.extractall(work, filter="data")
    table, stock, groups = work / "fairface" / "groups.csv", stock_mtcnn(), defaultdict(list)
    build(table, work / "out", "--profile", "still")
    found = set(open_dataset(work / "out").index["source"].to_pylist())
    for row in csv.DictReader(table.read_text().splitlines()):
        boxes, _ = stock.detect(Image.open(table.parent / row["path"]).convert("RGB"))
        for group in ("all", row["group"]):
            groups[group].append((row["path"] in found, boxes is not None))
    for group, hits in groups.items():
        ours, theirs = 100 * np.mean(hits, axis=0)
        least = round(theirs - (0.3 if group == "all" else 1), 1)
        yield Row(f"Recall on FairFace, {group} (stock MTCNN: {theirs:.1f}%)", ours, "%", must=least)
