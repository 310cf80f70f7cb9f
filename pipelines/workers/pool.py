"""Starting, lending and killing child processes."""

import atexit
import multiprocessing
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from pipelines.environment import child_environment
from pipelines.faces.cache import prepare
from pipelines.rejection import Rejected
from pipelines.workers.errors import WorkerBug
from schemas.settings import Settings

_START_SECONDS = 600
_FRESH_SECONDS = 20
"""Less than a child waits for a file before it ends by itself."""
_MAIN = "import gc, runpy; gc.disable(); runpy.run_module('pipelines.workers.child', run_name='__main__')"


class Child:
    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, str(theirs.fileno())],
                env=child_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                process_group=0,  # Ctrl-C is for the driver alone.
            )
        weakref.finalize(self, self._log.close)
        self._ready = False
        self._used = time.monotonic()

    @property
    def usable(self) -> bool:
        return self._process.poll() is None and time.monotonic() - self._used < _FRESH_SECONDS

    def ask(self, question: object, patience: float) -> Iterator[Any]:
        """Its answers. Raises Rejected, and is dead, if it crashes or falls silent."""
        try:
            if not self._ready:
                self._receive(_START_SECONDS)
                self._ready = True
            self._connection.send(question)
            while (answers := self._receive(patience))[-1] is not None:
                yield from answers
            yield from answers[:-1]
            self._used = time.monotonic()
        except TimeoutError:
            self.kill()
            raise Rejected("stalled", f"no new frame for {patience:g} s") from None
        except EOFError, OSError:
            status = self._process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace").strip()
            words = log.rpartition("\n")[2]
            if status >= 0 and not self._ready:  # No fault of the source.
                raise WorkerBug(f"A child process could not start:\n{log}") from None
            raise Rejected(
                "crashed", words if status >= 0 else f"ended by {signal.Signals(-status).name}"
            ) from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _receive(self, patience: float) -> Any:
        if not self._connection.poll(patience):
            raise TimeoutError
        return self._connection.recv()


class _FairSemaphore(threading.Semaphore):
    """First come, first served: a thread that releases a slot joins the back of the queue.

    Otherwise a few threads would hold the slots until their bundles ran out, and the last would run alone.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._queue = threading.Lock()

    def __enter__(self, blocking: bool = True, timeout: float | None = None) -> bool:
        with self._queue:
            return self.acquire(blocking, timeout)


class WorkerPool:
    """One build's share of this process's children. On a cluster, the runner's threads set the number."""

    def __init__(self, size: int | None = None) -> None:
        self.slot: Any = _FairSemaphore(size) if size else nullcontext()
        self._size = size or 0
        self._busy: set[Child] = set()
        self._stopped = False

    @contextmanager
    def child(self) -> Iterator[Child]:
        self.check()
        child = _take_idle() or Child()
        self._busy.add(child)
        try:
            yield child
        except BaseException:
            child.kill()
            self.check()
            raise
        finally:
            self._busy.discard(child)
        _idle.append(child)

    def check(self) -> None:
        if self._stopped:
            raise InterruptedError("The build was stopped.")

    def stop(self) -> None:
        """Returns once the bundles under way have published what they finished."""
        self._stopped = True
        for child in list(self._busy):
            child.kill()
        for _ in range(self._size):
            self.slot.acquire()
        if self._size:
            self.slot.release(self._size)


_idle: list[Child] = []
_pools: dict[str, WorkerPool] = {}


@contextmanager
def local_pool(output: str, size: int, settings: Settings, ready: int) -> Iterator[None]:
    """Starts `ready` children at once, so that they load their models while the driver loads Beam."""
    prepare(settings)
    start_children(ready)
    _pools[output] = pool = WorkerPool(size)
    try:
        yield
    finally:
        pool.stop()


def start_children(count: int) -> None:
    _idle.extend([_take_idle() or Child() for _ in range(count)])


def pool_for(output: str) -> WorkerPool:
    return _pools.get(output) or WorkerPool()


def _take_idle() -> Child | None:
    try:
        while not (child := _idle.pop()).usable:
            child.kill()
    except IndexError:
        return None
    return child


@atexit.register
def dismiss_idle() -> None:
    while child := _take_idle():
        child.kill()
