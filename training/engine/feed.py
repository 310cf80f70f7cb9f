"""Batches on the device: streamed from the shards, or from memory once a small data set has been read."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
import webdataset
from torch.utils.data import Dataset

from schemas.errors import InputError
from training.data.corpus import Indices, Items, Tensors
from training.data.order import BatchGroup
from training.engine.device import Device


class Feed:
    def __init__(self, items: Items, device: Device) -> None:
        self.items = items
        self.past_trunk = False
        """Whether batches hold a frozen trunk's output in place of faces."""
        self._device = device
        self._held: Tensors = {}
        self._places = np.zeros(len(items.owners), np.int64)

    def batches(self, groups: Iterable[BatchGroup]) -> Iterator[tuple[Indices, Tensors]]:
        """Each batch's items, and their tensors."""
        if self._held:
            return ((items, self._recall(items)) for group in groups for items in group)
        return _prefetch(self._stream(groups), self._device) if self._device.cuda else self._stream(groups)

    def hold(
        self, groups: list[BatchGroup], folder: Path, trunk: Callable[[Tensors], Tensors] | None = None
    ) -> None:
        """Read these items once and keep them, or the trunk's output for them, if there is room.

        A trunk's output costs so much more than a read that it goes to disk when it outgrows the memory.
        """
        order = np.concatenate([batch for group in groups for batch in group])
        memory = self._device.machine.memory_gb * 1e9
        if trunk is None and len(order) * self.items.item_bytes > memory:
            return
        self._places[order] = np.arange(len(order))
        held: Tensors = {}
        for items, batch in self.batches(groups):
            batch = trunk(batch) if trunk else batch
            if not held:
                size = len(order) * sum(tensor[0].nbytes for tensor in batch.values())
                if size > max(memory, shutil.disk_usage(folder).free / 2):
                    return
                for name, tensor in batch.items():
                    held[name] = _allocate(tensor, len(order), folder / name if size > memory else None)
            start = self._places[items[0]]
            for name, tensor in batch.items():
                held[name][start : start + len(items)] = tensor
        self._held, self.past_trunk = held, trunk is not None

    def _recall(self, items: Indices) -> Tensors:
        places, put = torch.from_numpy(self._places[items]), self._device.put
        if next(iter(self._held.values())).is_cuda:
            places = put(places)
        return {name: put(tensor.index_select(0, places)) for name, tensor in self._held.items()}

    def _stream(self, groups: Iterable[BatchGroup]) -> Iterator[tuple[Indices, Tensors]]:
        coming = iter(groups)
        first = list(itertools.islice(coming, self._device.workers))
        asked, answered = itertools.tee(itertools.chain(first, coming))
        loader = webdataset.WebLoader(
            _Loads(self.items),
            sampler=map(np.concatenate, asked),
            batch_size=None,
            num_workers=len(first),
            pin_memory=self._device.cuda,
            worker_init_fn=_leave_process_group,
            generator=torch.Generator(),  # or the loader would draw from the one that dropout uses
        )
        for group, loaded in zip(answered, loader, strict=True):
            if isinstance(loaded, Exception):
                raise loaded
            splits = (tensor.split([len(batch) for batch in group]) for tensor in loaded.values())
            for items, *tensors in zip(group, *splits, strict=True):
                yield items, dict(zip(loaded, tensors, strict=True))


class _Loads(Dataset[Tensors | Exception]):
    def __init__(self, items: Items) -> None:
        self._items = items

    def __getitem__(self, group: Indices) -> Tensors | Exception:
        try:
            return self._items.load(group)
        except (InputError, OSError) as error:
            return error  # Raised in a worker, it would come back with a traceback for its message.


def _leave_process_group(_: int) -> None:
    """A SIGTERM for the whole group would kill the workers before the trainer has saved its checkpoint."""
    if os.name == "posix":
        os.setpgrp()


def _allocate(like: torch.Tensor, rows: int, file: Path | None) -> torch.Tensor:
    if file is None:
        return like.new_empty((rows, *like.shape[1:]))
    flat = torch.from_file(str(file), shared=True, size=rows * like[0].numel(), dtype=like.dtype)
    return flat.view(rows, *like.shape[1:])


def _prefetch(
    batches: Iterable[tuple[Indices, Tensors]], device: Device
) -> Iterator[tuple[Indices, Tensors]]:
    """Copy on a stream of its own. The CPU runs ahead of the GPU, so a copy overlaps the step before it."""
    copying, computing = torch.cuda.Stream(device.torch), torch.cuda.current_stream(device.torch)
    for items, batch in batches:
        with torch.cuda.stream(copying):
            moved = {name: device.put(tensor) for name, tensor in batch.items()}
        computing.wait_stream(copying)
        for tensor in moved.values():
            tensor.record_stream(computing)
        yield items, moved
