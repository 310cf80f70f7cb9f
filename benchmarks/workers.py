"""Two workers beside one, by the clock."""

from benchmarks.commands import build, real_videos, repeated
from benchmarks.extraction import ONE_FACE
from benchmarks.footage import count_frames
from benchmarks.table import Row

TIMES = 30


def measure(work):
    clips = real_videos(*ONE_FACE)
    source, frames = repeated(clips, TIMES, work / "clips"), count_frames(clips) * TIMES
    one, two = (frames / build(source, work / "out", "--size", 224, "--workers", n).seconds for n in (1, 2))
    return [Row("Two workers", two, "frames/s", "one worker", one, 1.8, 1.95)]
