"""A worker's side of the extract job: one order to parts and receipts."""

import itertools
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import IO

from pipelines.build.children import Crew, crew_for
from pipelines.build.progress import Ticker
from pipelines.build.work import FOLDER, Order, Result, Stored, Task, dumps, read_receipt, work_url
from pipelines.extraction.piece import Piece
from pipelines.faces.weights import converted
from pipelines.media.local import local_copy
from pipelines.rejection import Rejected
from schemas import storage

_PART_BYTES = 64 << 20
_PART_SECONDS = 2, 10
"""How much finished work a kill may cost, on a local disk and on a remote store."""
_TRIES = 2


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
        self._pieces: list[Stored] = []
        self._due = time.monotonic() + _PART_SECONDS[not storage.is_local(self._order.output)]

    def add(self, piece: Piece, data: bytes) -> None:
        self._pieces.append(Stored(piece, self._file, self._scratch.tell(), len(data)))
        self._scratch.write(data)

    def finish(self, work: str, rejection: Rejected | None) -> None:
        verdict = Result([], rejection.reason, rejection.detail) if rejection else Result(self._pieces)
        self._results[work], self._pieces = verdict, []
        self.done.add(work)
        if self._scratch.tell() > _PART_BYTES or time.monotonic() > self._due:
            self.publish()

    def abandon(self) -> None:
        """Forget the pieces of a work that didn't finish."""
        self._pieces = []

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
    if task.spans.keys() <= parts.done:
        return
    try:
        with local_copy(task.media) as media:
            # A child may be killed through no fault of its source, so one crash proves nothing.
            for tries_left in reversed(range(_TRIES)):
                spans = {work: span for work, span in task.spans.items() if work not in parts.done}
                try:
                    if spans:
                        _ask_child(replace(task, media=media, spans=spans), order, crew, parts, ticker)
                    break
                except Rejected as rejection:
                    parts.abandon()
                    if not tries_left or rejection.reason != "crashed":
                        raise
    except Rejected as rejection:
        for work in [work for work in task.spans if work not in parts.done]:
            parts.finish(work, rejection)
    ticker.add(sources=1)


def _ask_child(task: Task, order: Order, crew: Crew, parts: _Parts, ticker: Ticker) -> None:
    with crew.child() as child:
        for answer in child.ask((task, order.settings, order.stall_seconds), order.stall_seconds):
            match answer:
                case int(frames):
                    ticker.add(frames=frames)
                case (str(work), rejection):
                    parts.finish(work, rejection)
                case (piece, data):
                    parts.add(piece, data)
