"""One file through a child process, until each of its works has samples or a reason."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pipelines.extraction.sample_info import SampleInfo
from pipelines.media.local import local_copy
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import WorkerPool
from schemas.settings import Settings

_Kept = TypeVar("_Kept")
_TRIES = 2
"""A child may be killed through no fault of its source, so one crash proves nothing."""


def attempt(
    task: FileSpans,
    settings: Settings,
    patience: float,
    pool: WorkerPool,
    keep: Callable[[SampleInfo, bytes], _Kept],
    finish: Callable[[str, list[_Kept] | Rejected], object],
    count_frames: Callable[[int], object] = lambda _: None,
) -> None:
    """`finish` hears of each work once, with what `keep` made of its samples, and none from a crashed try."""
    left = dict(task.spans)

    def ask(local: FileSpans) -> None:
        samples: list[_Kept] = []
        with pool.child() as child:
            for answer in child.ask((local, settings, patience), patience):
                match answer:
                    case int(frames):
                        count_frames(frames)
                    case (str(work), rejection):
                        del left[work]
                        finish(work, rejection or samples)
                        samples = []
                    case (info, data):
                        samples.append(keep(info, data))

    try:
        with local_copy(task.media) as media:
            for tries_left in reversed(range(_TRIES)):
                try:
                    if left:
                        ask(replace(task, media=media, spans=dict(left)))
                except Rejected as rejection:
                    if not tries_left or rejection.reason != "crashed":
                        raise
    except Rejected as rejection:
        for work in left:
            finish(work, rejection)
