"""One file through a child process, until each of its ranges has samples or a reason."""

from collections.abc import Callable
from dataclasses import replace

from pipelines.media.local import local_copy
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans, Place, Result
from pipelines.workers.pool import WorkerPool
from schemas import storage
from schemas.settings import Settings
from schemas.storage.remote import PATIENCE_SECONDS

_TRIES = 2
"""A child may be killed through no fault of its source, so one crash proves nothing."""


def attempt(
    file: FileSpans,
    settings: Settings,
    stall_seconds: float,
    pool: WorkerPool,
    keep: Callable[[bytes], Place],
    finish: Callable[[str, Result], object],
    count_frames: Callable[[int], object] = lambda _: None,
) -> None:
    """Calls `finish` once for each cache key, or once for the file's own key. `keep` stores the samples.

    The samples of a try that crashed are never passed on.
    """
    left = {file.key} if file.within else set(file.spans)

    def ask(rest: FileSpans) -> Rejected | None:
        places: list[Place] = []
        rejection = None
        # A child that reads from a store may be silent for as long as its requests are retried.
        patience = stall_seconds + (0 if storage.is_local(rest.media.url) else PATIENCE_SECONDS)
        with pool.child() as child:
            for answer in child.ask((rest, settings, patience), patience):
                match answer:
                    case Rejected():
                        rejection = answer
                    case Exception():
                        raise answer
                    case int(frames):
                        count_frames(frames)
                    case bytes(data):
                        places.append(keep(data))
                    case (str(key), Result() as result):
                        left.difference_update(rest.spans if result.cuts else [key])
                        finish(key, replace(result, places=places))
                        places = []
        return rejection

    try:
        with local_copy(file.media) as media:
            for tries_left in reversed(range(_TRIES)):
                spans = {key: span for key, span in file.spans.items() if file.within or key in left}
                try:
                    if left and (rejection := ask(replace(file, media=media, spans=spans))):
                        raise rejection
                except Rejected as error:
                    if not tries_left or error.reason != "crashed":
                        raise
    except Rejected as error:
        for key in sorted(left):
            finish(key, Result.rejected(error))
