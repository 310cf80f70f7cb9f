"""One build holds an output at a time, and a killed one doesn't block the next.

Locks are numbered files, made by create-if-absent, and the highest counts. So of two builds that both
find a lock abandoned, only one can make the next.
"""

import json
import os
import re
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from schemas import storage
from schemas.errors import InputError

_FOLDER = "locks"
_NAME = re.compile(r"(\d+)\.lock")
_TRIES = 10
_RENEW_SECONDS = 3
_ABANDONED_SECONDS = 15


class OutputLock:
    def __init__(self, output: str) -> None:
        self._output = output
        self._holder = {"token": uuid.uuid4().hex, "host": socket.gethostname(), "pid": os.getpid()}
        self._holder["born"] = psutil.Process().create_time()
        self._number = 0

    def acquire(self) -> None:
        for _ in range(_TRIES):
            top = max(self._numbers(), default=0)
            try:
                if top:
                    self._wait_until_abandoned(top)
            except FileNotFoundError:  # It was released meanwhile.
                continue
            self._number = top + 1
            with suppress(FileExistsError):
                storage.create(self._url(self._number), self._content())
            if self._is_mine():
                return
        raise InputError(
            f"Can't take a lock under {storage.join(self._output, _FOLDER)}. Give another --output."
        )

    def check(self) -> None:
        if not self._is_mine():
            raise InputError(
                f"Another build took over {self._output} while this one was silent. Nothing was committed."
            )

    def renew(self) -> None:
        self.check()
        storage.write(self._url(self._number), self._content())

    def release(self) -> None:
        self.check()
        for number in sorted(self._numbers()):
            storage.remove(self._url(number))
        if storage.is_local(self._output):
            os.rmdir(storage.join(self._output, _FOLDER))

    def _is_mine(self) -> bool:
        with suppress(FileNotFoundError):
            if self._number and max(self._numbers(), default=0) == self._number:
                return str(self._holder["token"]).encode() in storage.read(self._url(self._number))
        return False

    def _wait_until_abandoned(self, number: int) -> None:
        """No clocks are compared: a lock from another machine is watched for renewals."""
        seen = storage.read(self._url(number))
        holder = _parse_holder(seen)
        if holder.get("host") == self._holder["host"]:
            alive = _is_running(holder["pid"], holder["born"])
        else:
            deadline = time.monotonic() + _ABANDONED_SECONDS
            while not (alive := storage.read(self._url(number)) != seen) and time.monotonic() < deadline:
                time.sleep(0.5)
        if alive:
            who = f" (process {holder['pid']} on {holder['host']})" if holder else ""
            raise InputError(f"Another build{who} is writing {self._output}. Wait for it, or stop it.")

    def _numbers(self) -> list[int]:
        entries = storage.list_files(storage.join(self._output, _FOLDER))
        return [int(match[1]) for entry in entries if (match := _NAME.fullmatch(entry.path))]

    def _url(self, number: int) -> str:
        return storage.join(self._output, _FOLDER, f"{number}.lock")

    def _content(self) -> bytes:
        return json.dumps({**self._holder, "renewed": time.time()}).encode()


@contextmanager
def hold(output: str) -> Iterator[OutputLock]:
    lock, stop = OutputLock(output), threading.Event()
    new_folder = storage.is_local(output) and not os.path.exists(output)
    lock.acquire()

    def keep() -> None:
        while not stop.wait(_RENEW_SECONDS):
            with suppress(InputError, OSError):  # The build checks for itself before it commits.
                lock.renew()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield lock
    finally:
        stop.set()
        keeper.join()
        with suppress(InputError, OSError):
            lock.release()
            if new_folder:
                os.rmdir(output)  # It goes only if a refused build left it empty.


def _parse_holder(data: bytes) -> dict[str, Any]:
    """Empty for a lock that was cut short or overwritten, which is then watched like another machine's."""
    with suppress(ValueError, TypeError, KeyError):
        stored = json.loads(data)
        return {"host": str(stored["host"]), "pid": int(stored["pid"]), "born": float(stored["born"])}
    return {}


def _is_running(pid: int, born: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
