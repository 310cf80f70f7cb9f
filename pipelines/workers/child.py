"""The process in which decoding and detection run, so that a crash or a hang costs one source.

It is sent a task at a time. It answers with counts of frames as a heartbeat, with each work's samples and
then its verdict, and with None at the end.
"""

import gc
import math
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from pipelines.extraction.recording import extract_recording
from pipelines.faces.landmarks import landmarker
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans
from schemas.settings import Settings
from schemas.shard import pack_members

IDLE_SECONDS = 30
_BEAT_SECONDS = 0.25
_MOST_WAITING = 4


class _Answers:
    """Sends them in lists, since for a still each message costs a tenth of the work."""

    def __init__(self, parent: Connection, stall_seconds: float) -> None:
        self._parent = parent
        self._patience = math.ceil(stall_seconds) + 5
        self._waiting: list[object] = []
        self._frames = 0
        self._arm()

    def on_frame(self) -> None:
        self._frames += 1
        if time.monotonic() > self._next:
            self.send()

    def add(self, answer: object) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            self.send()
        self._waiting.append(answer)

    def send(self, *last: None) -> None:
        signal.alarm(0)  # The parent may be busy with a slow store.
        self._parent.send([self._frames, *self._waiting, *last])
        self._frames, self._waiting = 0, []
        self._arm()

    def _arm(self) -> None:
        self._next = time.monotonic() + _BEAT_SECONDS
        signal.alarm(self._patience)  # It ends a hang even if the parent has been killed.


def serve(parent: Connection) -> None:
    landmarker()
    gc.freeze()
    gc.enable()
    parent.send([])
    while parent.poll(IDLE_SECONDS):
        _extract(parent, *parent.recv())
        signal.alarm(0)


def _extract(parent: Connection, task: FileSpans, settings: Settings, stall_seconds: float) -> None:
    answers = _Answers(parent, stall_seconds)
    if task.every_face:
        settings = replace(settings, faces="all")
    works, spans = list(task.spans), list(task.spans.values())
    for place, outcome in extract_recording(task.media, spans, settings, task.cropped, answers.on_frame):
        rejection = outcome if isinstance(outcome, Rejected) else None
        for info, members in () if isinstance(outcome, Rejected) else outcome:
            answers.add((info, pack_members("piece", members)))
        answers.add((works[place], rejection))
        if len(works) > 1:  # A crash in a later range must not cost this one.
            answers.send()
    answers.send(None)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
