"""Which items go in which batch. The order is fixed before anything is read, so ranks can't fall out of
step, and it is the same with any number of loader workers, streamed or in memory."""

import itertools
import math

import numpy as np

from training.data.corpus import Indices, Items

BatchGroup = list[Indices]
"""Batches of items that one loader worker reads and decodes together."""

SHARDS_AT_ONCE = 8
"""An epoch mixes this many shards at a time, so that a cache of modest size serves it."""
_GROUP_BYTES = 48 << 20
_GROUP_ITEMS = 2048


def count_steps(items: int, batch_size: int, ranks: int) -> int:
    return min(math.ceil(items / batch_size), math.ceil(items / ranks))


def shuffled_groups(
    items: Items, chosen: Indices, batch_size: int, seed: tuple[int, ...], rank: int = 0, ranks: int = 1
) -> list[BatchGroup]:
    """One rank's share of an epoch. Each item comes once, but for fewer than `ranks` that even the shares."""
    random = np.random.default_rng(seed)

    def shuffle(numbers: Indices) -> Indices:
        distinct, positions = np.unique(numbers[chosen], return_inverse=True)
        return random.permutation(len(distinct))[positions]

    shards = shuffle(items.shards)
    rounds = math.ceil((shards.max() + 1) / SHARDS_AT_ONCE)
    order = chosen[np.lexsort((shuffle(items.chunks), shards % rounds))]
    share = np.resize(order, (ranks, math.ceil(len(order) / ranks)))[rank]
    groups = _groups(items, np.array_split(share, count_steps(len(order), batch_size, ranks)))
    return [np.array_split(random.permutation(np.concatenate(group)), len(group)) for group in groups]


def ordered_groups(
    items: Items, chosen: Indices, batch_size: int, rank: int = 0, ranks: int = 1
) -> list[BatchGroup]:
    """One rank's share of a pass with no repeats. Ranks deal out whole batches, which are then the same
    for any number of ranks, and so is every rounding error."""
    batches = [chosen[start : start + batch_size] for start in range(0, len(chosen), batch_size)]
    return _groups(items, batches[len(batches) * rank // ranks : len(batches) * (rank + 1) // ranks])


def slice_groups(groups: list[BatchGroup], start: int, stop: int) -> list[BatchGroup]:
    """Only the batches from `start` up to `stop`."""
    firsts = itertools.accumulate(map(len, groups), initial=0)
    cut = (
        group[max(start - first, 0) : max(stop - first, 0)]
        for group, first in zip(groups, firsts, strict=False)
    )
    return [group for group in cut if group]


def _groups(items: Items, batches: list[Indices]) -> list[BatchGroup]:
    if not batches:
        return []
    length = max(min(_GROUP_BYTES // max(items.item_bytes, 1), _GROUP_ITEMS) // len(batches[0]), 1)
    return [batches[start : start + length] for start in range(0, len(batches), length)]
