"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed, nn

from schemas.errors import InputError
from training.engine.device import Device

_PATIENCE = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Ranks:
    rank: int = 0
    count: int = 1

    @property
    def is_leader(self) -> bool:
        """Only the leader writes files and prints."""
        return self.rank == 0

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value, by rank."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, value)
        return values

    def by_leader[T](self, action: Callable[[], T]) -> T:
        """Run on rank 0 only. Every rank gets the result, or raises the error."""
        outcome: Any = None
        try:
            outcome = action() if self.is_leader else None
        except (InputError, OSError) as error:
            outcome = error
        result: T = self.gather(outcome)[0]
        if isinstance(result, Exception):
            raise result
        return result

    def any(self, flag: bool) -> bool:
        """Whether any rank's flag is set. It travels between CPUs, so no GPU waits for it."""
        if self.count == 1:
            return flag
        flags = torch.tensor(int(flag))
        distributed.all_reduce(flags)
        return bool(flags)

    def share_buffers(self, network: nn.Module) -> None:
        """Give every rank the leader's batch statistics, which are the ones saved."""
        if self.count > 1:
            for buffer in network.buffers():
                distributed.broadcast(buffer, 0)

    def wrap(self, network: nn.Module) -> nn.Module:
        if self.count == 1:
            return network
        return nn.parallel.DistributedDataParallel(network, gradient_as_bucket_view=True)


def present_ranks() -> Ranks:
    if not distributed.is_initialized():
        return Ranks()
    return Ranks(distributed.get_rank(), distributed.get_world_size())


@contextmanager
def join_ranks(device: Device) -> Iterator[Ranks]:
    starts = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if starts:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.cuda else "gloo", timeout=_PATIENCE)
    yield present_ranks()
    # Not after a failure: the other ranks may be inside a collective, and torchrun ends them.
    if starts:
        distributed.destroy_process_group()
