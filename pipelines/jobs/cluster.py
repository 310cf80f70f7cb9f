"""Waiting for a job on a cluster, and never leaving it running."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from pipelines.jobs.files import work_url
from pipelines.jobs.running import output_of
from pipelines.jobs.ticks import Tick, read_ticks, tick_seconds
from schemas import storage
from schemas.errors import InputError


def run_on_cluster(pipeline: Any, bundles: Sequence[str], lost_seconds: float) -> str | None:
    """The job's last state, or None if it was given up because its workers fell silent."""
    with _sigterm_as_interrupt():
        try:
            result = pipeline.run()
        except BaseException:
            storage.remove_many(bundles)  # The job may have been submitted all the same.
            raise
        with getattr(result, "client", nullcontext()):  # The Dask runner never closes its client.
            state = None
            try:
                state = _wait(result, bundles, lost_seconds)
            finally:
                if state is None:
                    with suppress(Exception):  # A job that has failed can't be cancelled.
                        result.cancel()
                    storage.remove_many(bundles)  # Not every runner stops its workers when it is asked to.
            return state


def _wait(result: Any, bundles: Sequence[str], lost_seconds: float) -> str | None:
    """Beam's Python job service waits for a dead worker for ever, so the ticks are watched too."""
    ended: Future[str] = Future()

    def follow() -> None:
        try:
            ended.set_result(result.wait_until_finish())
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=follow, daemon=True).start()
    output, ours = output_of(bundles[0]), set(bundles)
    seen: dict[str, Tick] = {}
    changed = time.monotonic()
    while not wait([ended], tick_seconds(output)).done:
        with suppress(InputError, OSError):  # The workers report a store that fails.
            ticks = {
                n: tick for n, tick in read_ticks(output).items() if work_url(output, f"{n}.bundle") in ours
            }
            if ticks != seen or all(tick.finished for tick in ticks.values()):
                seen, changed = ticks, time.monotonic()
            elif time.monotonic() - changed > lost_seconds:
                return None
    return ended.result()


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Kubernetes and schedulers stop a driver with SIGTERM. A handler of the host program's is left alone."""
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    )
    if ours:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
