"""One long 1080p recording: ranges, two workers, and a low frame rate."""

import logging
from functools import partial

import av
from distributed import LocalCluster

from benchmarks.commands import build, medians, real_videos, repeated
from benchmarks.footage import looped, reencoded
from benchmarks.large_frames import beside_decoding
from benchmarks.table import Row

SECONDS = 7 * 60


def measure(work):
    """A portrait with a key frame every 250 frames, x264's default, is looped."""
    portrait = real_videos("ravdess/sample_*")[:1]
    piece = reencoded(portrait * 5, work / "piece.mp4", (1920, 1080), crf="18", sc_threshold="0")
    video = looped(piece, work / "long.mp4", SECONDS)

    def seconds(source, *options):
        return lambda: build(source, work / "out", "--size", 224, *options).seconds

    early, late = medians(*(seconds(_ranges(video, [start], 2)) for start in (1, SECONDS - 3)))
    yield Row(
        "A 2 s range at the end, less one at the start", late - early, "s", must=1, lower_is_better=True
    )

    tenth = _ranges(video, [SECONDS * share for share in (0.2, 0.5, 0.8)], SECONDS / 30)
    one, two, ranges = medians(
        seconds(video, "--workers", 1), seconds(video, "--workers", 2), seconds(tenth, "--workers", 1)
    )
    yield Row("Three ranges over a tenth of it", ranges, "s", "all of it", one, 0.25, 0.15, True)
    yield Row("One worker", one, "s", "two", two, 1.7, 1.9)

    times = _frames(video) / _frames(piece)
    yield beside_decoding("Every frame", video, [piece], times, work, (), 1.5, 1.25)
    yield beside_decoding("`--fps 2`", video, [piece], times, work, ("--fps", 2), 0.85, 0.6)

    warm_up = repeated([piece], 2, work / "warm-up")
    one, two = medians(*(partial(_on_dask, workers, video, warm_up, work) for workers in (1, 2)))
    yield Row("One Dask worker", one, "s", "two", two, 1.7, 1.9)


def _frames(path):
    with av.open(str(path)) as video:
        return video.streams.video[0].frames


def _ranges(video, starts, seconds):
    table = video.with_name(f"{video.stem}-{starts[0]:.0f}.csv")
    table.write_text("path,start,end\n" + "".join(f"{video.name},{at},{at + seconds}\n" for at in starts))
    return table


def _on_dask(workers, video, warm_up, work):
    """On a cluster that has worked before. No other is up meanwhile, since an idle one uses the cores too."""
    with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
        logging.getLogger("distributed").setLevel(logging.WARNING)
        options = "--size", 224, "--runner", "DaskRunner", "--dask_client_address", cluster.scheduler_address
        build(warm_up, work / "out", *options)
        return build(video, work / "out", *options).seconds
