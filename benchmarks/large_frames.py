"""One-face extraction on large frames, beside decoding alone."""

import math
import time

from benchmarks.commands import build, medians, real_videos, repeated
from benchmarks.footage import count_frames, reencoded
from benchmarks.table import Row

FRAMES = 6000


def measure(work):
    """The one real 1080p clip is a crowd, so the 720p portraits are enlarged."""
    hd = real_videos("ravdess/sample_*")
    enlarged = [reencoded([clip], work / clip.name, (1920, 1080), crf="18") for clip in hd]
    for name, clips in (("720p", hd), ("1080p", enlarged)):
        times = math.ceil(FRAMES / count_frames(clips))
        source = repeated(clips, times, work / name)
        yield beside_decoding(f"Every frame at {name}", source, clips, times, work, (), 1.5, 1.25)


def beside_decoding(name, source, clips, times, work, options, must, goal):
    """`source` holds the frames of `clips` so many `times`."""
    frames = count_frames(clips)

    def decoding():
        start = time.process_time()
        count_frames(clips * 2)
        return 1000 * (time.process_time() - start) / frames / 2

    def extraction():
        return 1000 * build(source, work / "out", "--size", 224, *options).cpu_seconds / frames / times

    ours, theirs = medians(extraction, decoding)
    return Row(name, ours, "CPU-ms/frame", "decoding every frame", theirs, must, goal, True)
