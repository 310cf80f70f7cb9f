"""A worker's side of the extract job: one order to parts and receipts."""

import itertools
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import IO

from pipelines.build.attempts import attempt
from pipelines.build.children import Crew, crew_for
from pipelines.build.progress import Ticker
from pipelines.build.work import FOLDER, Order, Result, Stored, Task, dumps, read_receipt, work_url
from pipelines.extraction.piece import Piece
from pipelines.faces.weights import converted
from pipelines.rejection import Rejected
from schemas import storage

_PART_BYTES = 64 << 20
_PART_SECONDS = 2, 10
"""How much finished work a kill may cost, on a local disk and on a remote store."""


class _Parts:
    """Gathers finished works in a scratch file, and publishes them a part at a time."""

    def __init__(self, order: Order, scratch: IO[bytes]) -> None:
        self._order = order
        self._scratch = scratch
        self.done: set[str] = set()
        self._receipts = 0
        with suppress(FileNotFoundError):  # An order is run again when its worker dies.
            for self._receipts in itertools.count():
                self.done.update(work for work, _ in read_receipt(self._receipt_url()))
        self._begin()

    def _begin(self) -> None:
        self._scratch.seek(0)
        self._scratch.truncate()
        self._file = f"{FOLDER}/{uuid.uuid4().hex}.part"
        self._results: dict[str, Result] = {}
        self._due = time.monotonic() + _PART_SECONDS[not storage.is_local(self._order.output)]

    def add(self, piece: Piece, data: bytes) -> Stored:
        return Stored(piece, self._file, self._scratch.tell(), self._scratch.write(data))

    def finish(self, work: str, outcome: list[Stored] | Rejected) -> None:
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
        with storage.writing(storage.join(self._order.output, self._file)) as path, path.open("wb") as part:
            shutil.copyfileobj(self._scratch, part, 1 << 20)
        storage.write(self._receipt_url(), dumps(self._results))
        self._receipts += 1
        self._begin()

    def _receipt_url(self) -> str:
        return work_url(self._order.output, f"{self._order.name}-{self._receipts}.receipt")


def extract_order(url: str) -> None:
    crew = crew_for(url.rsplit("/", 2)[0])
    with crew.seat, suppress(InterruptedError), tempfile.TemporaryFile() as scratch:
        crew.check()
        order = Order.from_bytes(storage.read(url))
        converted(order.settings.predictor)
        parts, ticker = _Parts(order, scratch), Ticker(order.output)
        try:
            for task in order.tasks:
                _extract_task(task, order, crew, parts, ticker)
        finally:
            parts.publish()
        ticker.flush()


def _extract_task(task: Task, order: Order, crew: Crew, parts: _Parts, ticker: Ticker) -> None:
    if spans := {work: span for work, span in task.spans.items() if work not in parts.done}:
        rest, patience = replace(task, spans=spans), order.stall_seconds
        attempt(rest, order.settings, patience, crew, parts.add, parts.finish, ticker.add)
        ticker.add(sources=1)
