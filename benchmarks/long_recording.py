"""One long 1080p recording: ranges, two workers, and a low frame rate."""

import contextlib

import av
from distributed import LocalCluster

from benchmarks.commands import build, medians, real_videos
from benchmarks.footage import looped, reencoded
from benchmarks.large_frames import beside_decoding
from benchmarks.table import Row

LONG, SHORT = 7 * 60, 130
"""Seconds. The shorter file is for the rows that decode all of it several times."""


def measure(work):
    """A portrait with a key frame every 250 frames, x264's default, is looped."""
    portrait = real_videos("ravdess/sample_*")[:1]
    piece = reencoded(portrait * 5, work / "piece.mp4", (1920, 1080), crf="18", sc_threshold="0")
    long, short = (looped(piece, work / f"{seconds}.mp4", seconds) for seconds in (LONG, SHORT))

    def seconds(source, *options):
        return lambda: build(source, work / "out", "--size", 224, *options).seconds

    early, late = medians(*(seconds(_ranges(long, [start], 2)) for start in (1, LONG - 3)))
    yield Row(
        "A 2 s range at the end of 7 minutes, less one at the start",
        late - early,
        "s",
        "",
        None,
        1,
        None,
        True,
    )

    tenth = _ranges(
        short, [_frames(short) / 30 * share for share in (0.2, 0.5, 0.8)], _frames(short) / 30 / 30
    )
    one, two, ranges = medians(
        seconds(short, "--workers", 1), seconds(short, "--workers", 2), seconds(tenth, "--workers", 1)
    )
    yield Row("Three ranges over a tenth of a recording", ranges, "s", "all of it", one, 0.25, 0.15, True)
    yield Row("One long file, one worker", one, "s", "two", two, 1.7, 1.9)

    times = _frames(long) / _frames(piece)
    yield beside_decoding("`--fps 2` at 1080p", long, [piece], times, work, ("--fps", 2), 0.85, 0.6)

    with _dask(1) as first, _dask(2) as second:
        one, two = medians(seconds(short, *first), seconds(short, *second))
    yield Row("One long file, one Dask worker", one, "s", "two", two, 1.7, 1.9)


def _frames(path):
    with av.open(str(path)) as video:
        return video.streams.video[0].frames


def _ranges(video, starts, seconds):
    table = video.with_name(f"{video.stem}-{starts[0]:.0f}.csv")
    table.write_text("path,start,end\n" + "".join(f"{video.name},{at},{at + seconds}\n" for at in starts))
    return table


@contextlib.contextmanager
def _dask(workers):
    with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None) as cluster:
        yield "--runner", "DaskRunner", "--dask_client_address", cluster.scheduler_address
