"""A worker's side of the extract job: one bundle to parts and receipts."""

import itertools
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import IO

from pipelines.extraction.sample_info import SampleInfo
from pipelines.faces.cache import converted
from pipelines.jobs.files import FOLDER, Bundle, Result, StoredSample, dumps, read_receipt, work_url
from pipelines.jobs.ticks import Ticker
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import WorkerPool, pool_for
from pipelines.workers.retry import attempt
from schemas import storage

_PART_BYTES = 64 << 20
_PART_SECONDS = 2, 10
"""How much finished work a kill may cost, on a local disk and on a remote store."""


class _Parts:
    """Gathers finished works in a scratch file, and publishes them a part at a time."""

    def __init__(self, bundle: Bundle, scratch: IO[bytes]) -> None:
        self._bundle = bundle
        self._scratch = scratch
        self.done: set[str] = set()
        self._receipts = 0
        with suppress(FileNotFoundError):  # A bundle is run again when its worker dies.
            for self._receipts in itertools.count():
                self.done.update(work for work, _ in read_receipt(self._receipt_url()))
        self._begin()

    def _begin(self) -> None:
        self._scratch.seek(0)
        self._scratch.truncate()
        self._file = f"{FOLDER}/{uuid.uuid4().hex}.part"
        self._results: dict[str, Result] = {}
        self._due = time.monotonic() + _PART_SECONDS[not storage.is_local(self._bundle.output)]

    def add(self, info: SampleInfo, data: bytes) -> StoredSample:
        return StoredSample(info, self._file, self._scratch.tell(), self._scratch.write(data))

    def finish(self, work: str, outcome: list[StoredSample] | Rejected) -> None:
        self._results[work] = (
            Result([], outcome.reason, outcome.detail) if isinstance(outcome, Rejected) else Result(outcome)
        )
        self.done.add(work)
        if self._scratch.tell() > _PART_BYTES or time.monotonic() > self._due:
            self.publish()

    def publish(self) -> None:
        if not self._results:
            return
        self._scratch.seek(0)
        with storage.writing(storage.join(self._bundle.output, self._file)) as path, path.open("wb") as part:
            shutil.copyfileobj(self._scratch, part, 1 << 20)
        storage.write(self._receipt_url(), dumps(self._results))
        self._receipts += 1
        self._begin()

    def _receipt_url(self) -> str:
        return work_url(self._bundle.output, f"{self._bundle.name}-{self._receipts}.receipt")


def extract_bundle(url: str) -> None:
    pool = pool_for(url.rsplit("/", 2)[0])
    with pool.slot, suppress(InterruptedError), tempfile.TemporaryFile() as scratch:
        pool.check()
        bundle = Bundle.from_bytes(storage.read(url))
        converted(bundle.settings.predictor)
        parts, ticker = _Parts(bundle, scratch), Ticker(bundle.output)
        try:
            for task in bundle.tasks:
                _extract_task(task, bundle, pool, parts, ticker)
        finally:
            parts.publish()
        ticker.flush()


def _extract_task(task: FileSpans, bundle: Bundle, pool: WorkerPool, parts: _Parts, ticker: Ticker) -> None:
    if spans := {work: span for work, span in task.spans.items() if work not in parts.done}:
        rest, patience = replace(task, spans=spans), bundle.stall_seconds
        attempt(rest, bundle.settings, patience, pool, parts.add, parts.finish, ticker.add)
        ticker.add(sources=1)
