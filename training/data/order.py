"""Which items go in which batch.

The order is fixed before anything is read. So all ranks take the same number of steps, and the order is
the same with any number of loader workers, streamed or in memory.
"""

import itertools
import math

import numpy as np

from training.data.corpus import Indices, Items, run_starts

BatchGroup = list[Indices]
"""Batches of items that one loader worker reads and decodes together."""

SHARDS_AT_ONCE = 8
"""An epoch mixes this many shards at a time, so that a cache of modest size serves it."""
_GROUP_BYTES = 48 << 20
_GROUP_ITEMS = 2048
_MIXING_BYTES = 192 << 20
"""A group of long clips may grow to this size, so that it holds more of them."""


def count_steps(items: int, batch_size: int, ranks: int) -> int:
    return min(math.ceil(items / batch_size), math.ceil(items / ranks))


def shuffled_groups(
    items: Items, chosen: Indices, batch_size: int, seed: tuple[int, ...], rank: int = 0, ranks: int = 1
) -> list[BatchGroup]:
    """One rank's share of an epoch. Each item comes once, but up to `ranks - 1` repeat to even the shares."""
    random = np.random.default_rng(seed)

    def shuffle(numbers: Indices) -> Indices:
        distinct, positions = np.unique(numbers, return_inverse=True)
        return random.permutation(len(distinct))[positions]

    shards = shuffle(items.shards[chosen])
    rounds = math.ceil((shards.max() + 1) / SHARDS_AT_ONCE)
    steps = count_steps(len(chosen), batch_size, ranks)
    size = math.ceil(len(chosen) / ranks / steps)
    # A group should draw on twice as many chunks as a batch has items. Where that many don't fit, a chunk
    # is dealt out in runs of a few items, and is decoded once for each run.
    chunk_starts = run_starts(items.chunks[chosen])
    chunk_sizes = np.diff(chunk_starts, append=len(chosen))
    wanted = min(2 * int(chunk_sizes.max()), _group_length(items, size, _MIXING_BYTES))
    length = max(_group_length(items, size, _GROUP_BYTES), wanted)
    places = np.arange(len(chosen)) - np.repeat(chunk_starts, chunk_sizes)
    runs = np.cumsum(places % max(length // 2, 1) == 0)
    order = chosen[np.lexsort((shuffle(runs), shards % rounds))]
    share = np.resize(order, (ranks, math.ceil(len(order) / ranks)))[rank]
    groups = _groups(np.array_split(share, steps), length)
    return [np.array_split(random.permutation(np.concatenate(group)), len(group)) for group in groups]


def ordered_groups(
    items: Items, chosen: Indices, batch_size: int, rank: int = 0, ranks: int = 1
) -> list[BatchGroup]:
    """One rank's share of a pass with no repeats. Ranks get whole batches, so the batches, and their
    rounding errors, are the same for any number of ranks."""
    batches = [chosen[start : start + batch_size] for start in range(0, len(chosen), batch_size)]
    share = batches[len(batches) * rank // ranks : len(batches) * (rank + 1) // ranks]
    return _groups(share, _group_length(items, batch_size, _GROUP_BYTES))


def slice_groups(groups: list[BatchGroup], start: int, stop: int) -> list[BatchGroup]:
    """Only the batches from `start` up to `stop`."""
    firsts = itertools.accumulate(map(len, groups), initial=0)
    cut = (
        group[max(start - first, 0) : max(stop - first, 0)]
        for group, first in zip(groups, firsts, strict=False)
    )
    return [group for group in cut if group]


def _group_length(items: Items, batch_size: int, room: int) -> int:
    return max(min(room // max(items.item_bytes, 1), _GROUP_ITEMS) // batch_size, 1)


def _groups(batches: list[Indices], length: int) -> list[BatchGroup]:
    return [batches[start : start + length] for start in range(0, len(batches), length)]
