from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.data.order import SHARDS_AT_ONCE, count_steps, ordered_groups, shuffled_groups, slice_groups

quick = settings(derandomize=True, max_examples=60, deadline=None)
shapes = given(st.integers(1, 90), st.integers(1, 20), st.integers(1, 40), st.integers(1, 5))


def items_in(count, shards):
    every = np.arange(count)
    return SimpleNamespace(chunks=every // 3, shards=every // 3 * 3 * shards // count, item_bytes=4 << 20)


def batches_of(groups):
    return [batch.tolist() for group in groups for batch in group]


@quick
@shapes
def test_ranks_take_equal_steps_and_see_each_item_once(count, shards, batch_size, ranks):
    items, chosen = items_in(2 * count, shards), np.arange(count) * 2
    shares = [
        batches_of(shuffled_groups(items, chosen, batch_size, (0,), rank, ranks)) for rank in range(ranks)
    ]
    seen = [item for share in shares for batch in share for item in batch]
    assert {len(share) for share in shares} == {count_steps(count, batch_size, ranks)}
    assert all(0 < len(batch) <= -(-batch_size // ranks) for share in shares for batch in share)
    assert set(seen) == set(chosen)
    assert len(seen) - count < ranks


@quick
@shapes
def test_test_batches_are_the_same_for_any_number_of_ranks(count, shards, batch_size, ranks):
    items, chosen = items_in(count, shards), np.arange(count)
    dealt = [
        b for rank in range(ranks) for b in batches_of(ordered_groups(items, chosen, batch_size, rank, ranks))
    ]
    assert dealt == batches_of(ordered_groups(items, chosen, batch_size))
    assert [item for batch in dealt for item in batch] == chosen.tolist()


@quick
@given(st.integers(0, 30), st.integers(0, 30))
def test_slicing_keeps_the_batches_between(start, stop):
    groups = shuffled_groups(items_in(100, 3), np.arange(100), 4, (0,))
    assert batches_of(slice_groups(groups, start, stop)) == batches_of(groups)[start:stop]


def test_an_epoch_reads_few_shards_at_a_time():
    items = items_in(3000, 40)
    read = items.shards[np.concatenate(batches_of(shuffled_groups(items, np.arange(3000), 4, (0,))))]
    spans = [np.flatnonzero(read == shard)[[0, -1]] for shard in range(40)]
    open_at = [sum(first <= moment <= last for first, last in spans) for moment in range(3000)]
    assert np.median(open_at) == SHARDS_AT_ONCE


@pytest.mark.parametrize(("side", "batch_size"), [(224, 16), (112, 16), (224, 4)])
def test_a_batch_mixes_long_clips(side, batch_size):
    """Clips of 256 frames, which give 16 items each."""
    every = np.arange(60 * 16)
    items = SimpleNamespace(chunks=every // 16, shards=every * 0, item_bytes=16 * side * side * 3)
    groups = shuffled_groups(items, every, batch_size, (0,))
    assert np.mean([len(set(items.chunks[batch])) for batch in batches_of(groups)]) > 0.7 * batch_size
    assert max(sum(map(len, group)) for group in groups) * items.item_bytes < 210e6
