"""One file through a child process, until each of its ranges has samples or a reason."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pipelines.extraction.sample_info import SampleInfo
from pipelines.media.local import local_copy
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import WorkerPool
from schemas import storage
from schemas.settings import Settings
from schemas.storage.remote import PATIENCE_SECONDS

_Kept = TypeVar("_Kept")
_TRIES = 2
"""A child may be killed through no fault of its source, so one crash proves nothing."""


def attempt(
    file: FileSpans,
    settings: Settings,
    stall_seconds: float,
    pool: WorkerPool,
    keep: Callable[[SampleInfo, bytes], _Kept],
    finish: Callable[[str, list[_Kept] | Rejected], object],
    count_frames: Callable[[int], object] = lambda _: None,
) -> None:
    """Calls `finish` once for each cache key, with what `keep` returned for its samples or with a rejection.

    The samples of a try that crashed are never passed on.
    """
    left = dict(file.spans)

    def ask(rest: FileSpans) -> None:
        samples: list[_Kept] = []
        # A child that reads from a store may be silent for as long as its requests are retried.
        patience = stall_seconds + (0 if storage.is_local(rest.media.url) else PATIENCE_SECONDS)
        with pool.child() as child:
            for answer in child.ask((rest, settings, patience), patience):
                match answer:
                    case Exception():
                        raise answer
                    case int(frames):
                        count_frames(frames)
                    case (str(key), rejection):
                        del left[key]
                        finish(key, rejection or samples)
                        samples = []
                    case (info, data):
                        samples.append(keep(info, data))

    try:
        with local_copy(file.media) as media:
            for tries_left in reversed(range(_TRIES)):
                try:
                    if left:
                        ask(replace(file, media=media, spans=dict(left)))
                except Rejected as rejection:
                    if not tries_left or rejection.reason != "crashed":
                        raise
    except Rejected as rejection:
        for key in left:
            finish(key, rejection)
