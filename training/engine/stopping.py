"""SIGTERM and Ctrl-C, put off until a checkpoint can be saved."""

import signal
import threading
from typing import Any, Self


class DeferredStop:
    """Inside the block, a signal only sets `received`. It takes effect when the block ends."""

    def __init__(self) -> None:
        self.received = 0
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {
                number: signal.signal(number, self._note) for number in (signal.SIGTERM, signal.SIGINT)
            }
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        if self.received and failure is None:
            raise self.exception()

    def exception(self) -> BaseException:
        return KeyboardInterrupt() if self.received == signal.SIGINT else SystemExit(128 + signal.SIGTERM)

    def _note(self, number: int, _: object) -> None:
        self.received = number
