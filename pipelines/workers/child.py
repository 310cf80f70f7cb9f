"""The process in which decoding and detection run, so that a crash or a hang costs one source.

It is sent one file at a time. It sends back counts of frames, which show that it is alive; each `Answer`;
and at the end None, or an exception.
"""

import gc
import math
import signal
import sys
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from pipelines.faces.engines import warm_up
from pipelines.rejection import Rejected
from pipelines.workers.answering import answer
from pipelines.workers.errors import WorkerBug
from pipelines.workers.file_spans import FileSpans
from schemas.errors import InputError
from schemas.settings import Settings

IDLE_SECONDS = 30
_REPORT_SECONDS = 0.25
_MOST_WAITING = 4


class _Answers:
    """Sends them in lists, since for a still one message costs a tenth of the extraction."""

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

    def add(self, item: object) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            self.send()
        self._waiting.append(item)

    def send(self, *last: Exception | None) -> None:
        signal.alarm(0)  # The parent may be busy with a slow store.
        self._parent.send([self._frames, *self._waiting, *last])
        self._frames, self._waiting = 0, []
        self._arm()

    def _arm(self) -> None:
        self._next = time.monotonic() + _REPORT_SECONDS
        signal.alarm(self._patience)  # It ends a hang even if the parent has been killed.


def serve(parent: Connection) -> None:
    warm_up()
    gc.freeze()
    gc.enable()
    parent.send([])
    while parent.poll(IDLE_SECONDS):
        file, settings, stall_seconds = parent.recv()
        answers = _Answers(parent, stall_seconds)
        try:
            _extract(file, settings, answers)
        except Rejected as rejection:
            answers.send(rejection, None)
        except MemoryError:
            answers.send(Rejected("out_of_memory", "an allocation failed"), None)
        except (InputError, OSError) as error:  # The store or the disk, since a file's faults are rejections.
            answers.send(InputError(f"A worker can't go on: {error}"))
        except Exception:
            answers.send(WorkerBug(traceback.format_exc()))
        else:
            answers.send(None)
        signal.alarm(0)


def _extract(file: FileSpans, settings: Settings, answers: _Answers) -> None:
    for one in answer(file, settings, answers.on_frame):
        answers.add(one)
        if isinstance(one, tuple) and len(file.spans) > 1:  # A crash in a later range must not cost this one.
            answers.send()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
