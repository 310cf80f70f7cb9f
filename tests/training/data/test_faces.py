import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas import storage
from training import Recipe
from training.data.faces import PROFILE_INPUTS, FaceInputs

CLIP = PROFILE_INPUTS["clip"]


def test_segments_are_the_papers():
    assert CLIP.frames_of_items(50).tolist() == [list(range(j, 48, 3)) for j in range(3)]
    assert CLIP.frames_of_items(8).tolist() == [np.repeat(range(8), 2).tolist()]


@pytest.mark.parametrize("frames", [1, 119, 120, 121, 239, 240, 359])
def test_adjacent_runs_leave_out_no_frame(frames):
    inputs = PROFILE_INPUTS["classroom"]
    chosen = inputs.frames_of_items(frames)
    assert chosen.shape == (inputs.item_counts(np.array(frames)), 120)
    assert set(chosen.flat) == set(range(frames))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from([1, 9, 15, 16, 130, 256]), min_size=1, max_size=6), min_size=1, max_size=4
    )
)
def test_a_chunk_is_short_only_if_its_example_is(examples):
    frames = np.concatenate(examples)
    firsts = np.cumsum([0, *map(len, examples)])
    starts = CLIP.chunk_starts(frames, firsts[:-1])
    assert set(firsts[:-1]) <= set(starts)
    for start, end in itertools.pairwise([*starts, len(frames)]):
        assert frames[start:end].sum() >= 16 or {start, end} <= set(firsts)
        assert frames[start:end].sum() < 256 + 2 * 16


def test_training_and_prediction_cut_the_same_items(clip_set, clip_examples):
    inputs, recipe = (
        FaceInputs("clip", 16, "interleaved", masks=True, centers=True),
        Recipe(size=48, channels=1),
    )
    items = inputs.open(clip_set.url, recipe, storage.read).items
    order = np.random.default_rng(0).permutation(len(items.owners))
    loaded, cut = items.load(order), [inputs.cut(samples, recipe) for samples in clip_examples.values()]
    assert loaded["faces"].shape == (24, 16, 48, 48, 1)
    for name, tensor in loaded.items():
        assert torch.equal(tensor, torch.cat([example[name] for example in cut])[order])
