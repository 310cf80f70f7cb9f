"""The process in which decoding and detection run, so that a crash or a hang costs one source.

It is sent a task at a time. It answers with counts of frames as a heartbeat, with each work's pieces and
then its verdict, and with None at the end.
"""

import gc
import math
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from pipelines.build.work import Task
from pipelines.extraction.recording import extract_recording
from pipelines.faces.landmarks import landmarker
from pipelines.rejection import Rejected
from schemas.settings import Settings
from schemas.shard import pack_members

IDLE_SECONDS = 30
_BEAT_SECONDS = 0.25


class _Heart:
    def __init__(self, parent: Connection, stall_seconds: float) -> None:
        self._parent = parent
        self._patience = math.ceil(stall_seconds) + 5
        self._frames = 0
        self.beat()

    def on_frame(self) -> None:
        self._frames += 1
        if time.monotonic() > self._next:
            self.beat()

    def beat(self) -> None:
        if self._frames:
            self._parent.send(self._frames)
        self._frames, self._next = 0, time.monotonic() + _BEAT_SECONDS
        signal.alarm(self._patience)  # It ends a hang even if the parent has been killed.


def serve(parent: Connection) -> None:
    landmarker()
    gc.freeze()
    gc.enable()
    parent.send(None)
    while parent.poll(IDLE_SECONDS):
        _extract(parent, *parent.recv())
        signal.alarm(0)
        parent.send(None)


def _extract(parent: Connection, task: Task, settings: Settings, stall_seconds: float) -> None:
    heart = _Heart(parent, stall_seconds)
    works, spans = list(task.spans), list(task.spans.values())
    for place, outcome in extract_recording(task.media, spans, settings, task.cropped, heart.on_frame):
        if isinstance(outcome, Rejected):
            parent.send((works[place], outcome))
            continue
        for piece, members in outcome:
            parent.send((piece, pack_members("piece", members)))
            heart.beat()
        parent.send((works[place], None))
    heart.beat()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
