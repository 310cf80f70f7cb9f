"""Loader workers. They are spawned, since a forked child hangs once its parent has used gRPC or asyncio."""

import itertools
import os
import pickle
import sys
import types
from collections.abc import Iterable, Iterator
from functools import cached_property
from multiprocessing.context import SpawnContext, SpawnProcess

import cloudpickle  # type: ignore[import-untyped]
import fsspec
import numpy as np
import torch
import webdataset
from torch.utils.data import Dataset

from schemas.errors import InputError
from training.data.corpus import Indices, Items, Tensors
from training.data.order import BatchGroup


class Loaders:
    """Reads groups of batches in order. Workers take seconds to start, so they are kept between passes."""

    def __init__(self, items: Items, workers: int, pin_memory: bool) -> None:
        self._items, self._workers, self._pin_memory = items, workers, pin_memory
        self._idle: list[tuple[_Requests, Iterable[Tensors | Exception]]] = []

    def read(self, groups: Iterable[BatchGroup]) -> Iterator[tuple[BatchGroup, Tensors]]:
        coming = iter(groups)
        first = list(itertools.islice(coming, 2))
        groups = itertools.chain(first, coming)
        if not self._workers or len(first) < 2:  # A single group has nothing to overlap with.
            yield from ((group, self._items.load(np.concatenate(group))) for group in groups)
            return
        # Validation reads while the training pass is open, so each open pass has a loader of its own.
        requests, loader = self._idle.pop() if self._idle else self._start()
        asked, answered = itertools.tee(groups)
        requests.coming = map(np.concatenate, asked)
        try:
            for group, loaded in zip(answered, loader, strict=True):
                if isinstance(loaded, Exception):
                    raise loaded
                yield group, loaded
        except GeneratorExit:
            pass
        requests.coming = iter(())
        self._idle.append((requests, loader))

    def stop(self) -> None:
        self._idle.clear()

    def _start(self) -> tuple[_Requests, Iterable[Tensors | Exception]]:
        requests = _Requests()
        return requests, webdataset.WebLoader(
            _Loads(self._items),
            sampler=requests,
            batch_size=None,
            num_workers=self._workers,
            persistent_workers=True,
            multiprocessing_context=WorkerContext(),
            pin_memory=self._pin_memory,
            worker_init_fn=_leave_process_group,
            generator=torch.Generator(),  # or the loader would draw from the one that dropout uses
        )


class _Worker(SpawnProcess):
    def start(self) -> None:
        """Hide the main module, or the child would run a script that has no `__main__` guard again."""
        main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class WorkerContext(SpawnContext):
    Process = _Worker


class _Requests:
    """A sampler that can be given new requests for each pass."""

    coming: Iterator[Indices] = iter(())

    def __iter__(self) -> Iterator[Indices]:
        return self.coming


class _Loads(Dataset[Tensors | Exception]):
    def __init__(self, items: Items) -> None:
        # cloudpickle carries classes from the user's script or plugin. As a tensor, the bytes go through
        # shared memory. Through the pipe, each worker would have to start before the next could.
        pickled = bytearray(cloudpickle.dumps((fsspec.config.conf, items)))
        self._pickled = torch.frombuffer(pickled, dtype=torch.uint8).clone()

    @cached_property
    def _items(self) -> Items:
        store_options, loaded = pickle.loads(self._pickled.numpy().data)
        fsspec.config.conf.update(store_options)
        items: Items = loaded
        return items

    def __getitem__(self, group: Indices) -> Tensors | Exception:
        try:
            return self._items.load(group)
        except (InputError, OSError) as error:
            return error  # Raised in a worker, it would come back with a traceback for its message.


def _leave_process_group(_: int) -> None:
    """A SIGTERM for the whole group would kill the workers before the trainer has saved its checkpoint."""
    if os.name == "posix":
        os.setpgrp()
