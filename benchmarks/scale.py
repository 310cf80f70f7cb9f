"""Rebuilds, many sources and long recordings."""

import re
import sys
import time

import av
import numpy as np
import psutil
from PIL import Image

from benchmarks.commands import ROOT, build, real_videos, repeated, timed
from benchmarks.extraction import ONE_FACE
from benchmarks.footage import looped
from benchmarks.table import Row
from schemas import open_dataset


def measure(work):
    return [*_rebuilds(work / "rebuilds"), *_long_recordings(work / "long"), *_many_sources(work / "many")]


def _rebuilds(work):
    clips = real_videos(*ONE_FACE)
    names = sorted(path.name for path in repeated(clips, -(-600 // len(clips)), work / "in").iterdir())
    table = work / "in" / "labels.csv"

    def label(classes):
        table.write_text(
            "path,label,subject\n"
            + "".join(f"{name},c{n % classes},s{n % 40}\n" for n, name in enumerate(names))
        )

    def again(what, *options):
        cost = timed("pipelines.run", "--source", table, "--output", work / "out", *options)
        assert "Decoded:  nothing" in cost.printed
        return Row(
            f"First build of {len(names)} clips", first.seconds, "s", f"rebuild, {what}", cost.seconds, 10
        )

    label(3)
    first = build(table, work / "out")
    rows = [again("nothing changed")]
    label(7)
    return [*rows, again("new labels"), again("new folds", "--folds", 4)]


def _watched(source, output, *options):
    """A build's seconds, and the peak resident megabytes of its driver and of its largest worker."""
    command = [
        sys.executable,
        "-m",
        "pipelines.run",
        "--source",
        source,
        "--output",
        output,
        "--quiet",
        *options,
    ]
    start, driver, peaks = time.perf_counter(), psutil.Popen(command, cwd=ROOT), {}
    while driver.poll() is None:
        try:
            for process in (driver, *driver.children()):
                with open(f"/proc/{process.pid}/status") as status:
                    if peak := re.search(r"VmHWM:\s*(\d+)", status.read()):
                        peaks[process.pid] = int(peak[1]) / 1024
        except psutil.Error, OSError:
            pass
        time.sleep(0.1)
    assert driver.returncode == 0
    return time.perf_counter() - start, peaks.pop(driver.pid), max(peaks.values())


def _long_recordings(work):
    work.mkdir()
    (clip,) = real_videos("misc/Wolfgang*")
    short, long = (looped(clip, work / f"{minutes}.mp4", 60 * minutes) for minutes in (1, 10))
    peaks = [_watched(path, work / path.stem, "--size", "224")[2] for path in (short, long)]

    (work / "timed.csv").write_text(
        "path,start,end\n" + "".join(f"10.mp4,{6 * n},{6 * n + 2}\n" for n in range(100))
    )
    cost = build(work / "timed.csv", work / "timed")
    with av.open(str(long)) as video:
        times = np.sort([float(p.pts * p.time_base) for p in video.demux(video=0) if p.size])
    times -= times[0]
    ranges = [
        np.flatnonzero((6 * n <= times + 1e-6) & (times + 1e-6 < 6 * n + 2)).tolist() for n in range(100)
    ]
    examples = {}
    for sample in open_dataset(work / "timed"):
        examples.setdefault(sample.example, []).extend(sample.frame_numbers.tolist())
    assert sorted(examples.values()) == ranges
    return [
        Row(
            "A worker's peak memory, 10-minute video",
            peaks[1],
            "MB",
            "1-minute video",
            peaks[0],
            1.2,
            None,
            True,
        ),
        Row("100 timed labels in a 10-minute video", cost.seconds, "s", lower_is_better=True),
    ]


def _many_sources(work):
    work.mkdir()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)).save(work / "tiny.png")
    (few, _, _), (many, driver, _) = (
        _watched(repeated([work / "tiny.png"], count, work / f"in{count}"), work / f"out{count}", "--cropped")
        for count in (10_000, 100_000)
    )
    return [
        Row("A build of 100,000 tiny sources", many, "s", "10,000", few, 12, None, True),
        Row("Its driver's peak memory", driver, "MB", must=2000, lower_is_better=True),
    ]
