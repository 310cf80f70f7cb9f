"""A worker's side of the extract job: one bundle to parts and receipts."""

import itertools
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import IO

from pipelines.faces.cache import prepare
from pipelines.jobs.files import FOLDER, Bundle, dumps, parse_receipt, work_url
from pipelines.jobs.running import RunningBundle, output_of, running
from pipelines.media.local import local_copy
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans, Place, Result
from pipelines.workers.pool import WorkerPool, pool_for
from pipelines.workers.retry import attempt
from schemas import storage

_PART_BYTES = 64 << 20
_FETCHED_BYTES = 4 << 20
_PART_SECONDS = 2, 10
"""How much finished work a kill may cost, on a local disk and on a remote store."""


class _Parts:
    """Gathers the samples of finished ranges in a scratch file, and publishes them a part at a time."""

    def __init__(self, run: RunningBundle, scratch: IO[bytes]) -> None:
        self._run = run
        self._scratch = scratch
        self.done: set[str] = set()
        self._receipts = 0
        with suppress(FileNotFoundError):  # A bundle is run again when its worker dies.
            for self._receipts in itertools.count():
                self.done.update(parse_receipt(storage.read(self._receipt_url())))
        self._begin()

    def _begin(self) -> None:
        self._scratch.seek(0)
        self._scratch.truncate()
        self._file = f"{FOLDER}/{uuid.uuid4().hex}.part"
        self._results: dict[str, Result] = {}
        self._due = time.monotonic() + _PART_SECONDS[not storage.is_local(self._run.output)]

    def add(self, data: bytes) -> Place:
        return self._file, self._scratch.tell(), self._scratch.write(data)

    def finish(self, key: str, result: Result) -> None:
        self._results[key] = result
        self.done.add(key)
        if self._scratch.tell() > _PART_BYTES or time.monotonic() > self._due:
            self.publish()

    def publish(self) -> None:
        if not self._results:
            return
        self._run.check()
        self._scratch.seek(0)
        part_url = storage.join(self._run.output, self._file)
        with storage.writing(part_url) as path, path.open("wb") as part:
            shutil.copyfileobj(self._scratch, part, 1 << 20)
        self._run.check_written(part_url)
        storage.write(self._receipt_url(), dumps(self._results))
        self._run.check_written(self._receipt_url())
        self._receipts += 1
        self._begin()

    def _receipt_url(self) -> str:
        return work_url(self._run.output, f"{self._run.name}-{self._receipts}.receipt")


def extract_bundle(url: str, key: bytes) -> None:
    pool = pool_for(output_of(url))
    with pool.slot:
        pool.check()
        with running(url, key) as run, tempfile.TemporaryFile() as scratch:
            bundle, parts = Bundle.from_bytes(run.data), _Parts(run, scratch)
            prepare(bundle.settings)
            try:
                for file in _fetched(bundle.files):
                    _extract_file(file, bundle, pool, parts, run)
                    run.count(sources=1)
            finally:
                parts.publish()


def _fetched(files: list[FileSpans]) -> Iterator[FileSpans]:
    """Small remote files are copied ahead, since a request takes longer than extracting a photo."""

    def fetch(file: FileSpans) -> tuple[FileSpans, ExitStack]:
        stack = ExitStack()
        with suppress(Rejected):  # It is raised again when the file's turn comes.
            if file.media.size < _FETCHED_BYTES:
                file = replace(file, media=stack.enter_context(local_copy(file.media)))
        return file, stack

    remote = not all(storage.is_local(file.media.url) for file in files)
    for file, stack in storage.map_ahead(fetch, files) if remote else map(fetch, files):
        with stack:
            yield file


def _extract_file(
    file: FileSpans, bundle: Bundle, pool: WorkerPool, parts: _Parts, run: RunningBundle
) -> None:
    spans = {key: span for key, span in file.spans.items() if key not in parts.done}
    if (spans or file.within) and not (parts.done and file.key in parts.done):
        rest = replace(file, spans=spans)
        attempt(rest, bundle.settings, bundle.stall_seconds, pool, parts.add, parts.finish, run.count)
