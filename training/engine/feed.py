"""Batches on the device: streamed from the shards, or from memory once a small data set has been read."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from training.data.corpus import Indices, Items, Tensors
from training.data.order import BatchGroup
from training.engine.device import Device
from training.engine.loaders import Loaders


class Feed:
    def __init__(self, items: Items, device: Device) -> None:
        self.items = items
        self.past_trunk = False
        """Whether batches hold a frozen trunk's output in place of faces."""
        self._device = device
        self._loaders = Loaders(items, device.workers, device.cuda)
        self._held: Tensors = {}
        self._places = np.zeros(len(items.owners), np.int64)

    def batches(self, groups: Iterable[BatchGroup]) -> Iterator[tuple[Indices, Tensors]]:
        """Each batch's items, and their tensors."""
        if self._held:
            return ((items, self._recall(items)) for group in groups for items in group)
        return self._stream(groups)

    def preload(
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
        self._loaders.stop()

    def subtract_means(self, people: Indices) -> None:
        """From all the items, which must be preloaded. `people` numbers each item's person from 0."""
        owners = torch.from_numpy(people[np.argsort(self._places)])
        for name, tensor in self._held.items():
            rows, own = tensor.flatten(1).float(), owners.to(tensor.device)
            means = (
                rows.new_zeros(len(own), rows.shape[1]).index_add_(0, own, rows)[own]
                / own.bincount()[own, None]
            )
            self._held[name] = (rows - means).to(tensor.dtype).view_as(tensor)

    def _recall(self, items: Indices) -> Tensors:
        places, put = torch.from_numpy(self._places[items]), self._device.put
        if next(iter(self._held.values())).is_cuda:
            places = put(places)
        return {name: put(tensor.index_select(0, places)) for name, tensor in self._held.items()}

    def _stream(self, groups: Iterable[BatchGroup]) -> Iterator[tuple[Indices, Tensors]]:
        for group, loaded in self._loaders.read(groups):
            splits = (tensor.split([len(batch) for batch in group]) for tensor in loaded.values())
            for items, *tensors in zip(group, *splits, strict=True):
                yield items, dict(zip(loaded, map(self._device.put, tensors), strict=True))


def _allocate(like: torch.Tensor, rows: int, file: Path | None) -> torch.Tensor:
    if file is None:
        return like.new_empty((rows, *like.shape[1:]))
    flat = torch.from_file(str(file), shared=True, size=rows * like[0].numel(), dtype=like.dtype)
    return flat.view(rows, *like.shape[1:])
