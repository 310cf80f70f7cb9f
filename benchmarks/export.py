"""`pipelines.export` of a small and a large data set: the whole command."""

from benchmarks.commands import build, real_videos, timed
from benchmarks.table import Row
from schemas import open_dataset


def measure(work):
    for size, clips in (("small", "crema-d/1001_DFA_HAP*"), ("large", "java-sed/labels.csv")):
        build(*real_videos(clips), work / "data")
        frames = open_dataset(work / "data").manifest.counts.frames
        cost = timed("pipelines.export", work / "data", "--output", work / size)
        yield Row(f"Export {frames:,} faces to folders", cost.seconds, "s")
