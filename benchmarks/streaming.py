"""Shards to augmented, normalised batches. Both sides read and decode every sample on every pass."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.table import Row
from benchmarks.training_data import dataset_of, in_turns

_BATCH_SIZES = {"clip": 4, "micro": 16, "still": 128, "pair": 4, "classroom": 8}
_BOUNDS = {"clip": (6, 10), "micro": (6, 10), "pair": (6, 10)}
_SECONDS = 2


def measure(work: Path) -> Iterator[Row]:
    for profile in _BATCH_SIZES:
        ours, theirs = in_turns(_rate, profile, dataset_of(profile, work))
        bounds = _BOUNDS.get(profile, (4, 8))
        yield Row(f"Stream, {profile}", ours, "frames/s", "webdataset, PIL, torchvision", theirs, *bounds)


@functools.cache
def _one_pass(profile: str, url: str, ours: bool) -> Callable[[], Iterable[Any]]:
    import numpy as np

    from schemas import open_dataset, storage
    from training import Machine, Recipe
    from training.check.plain import stock_loader
    from training.data.augment import Preparer
    from training.data.faces import PROFILE_INPUTS, FaceInputs
    from training.data.order import shuffled_groups
    from training.engine.device import Device
    from training.engine.feed import Feed
    from training.engine.shard_cache import open_cache

    dataset = open_dataset(url)
    recipe = Recipe(batch_size=_BATCH_SIZES[profile], flip=True, rotate=10, zoom=0.1, shift=0.05, jitter=0.2)
    recipe = recipe.fitted_to(dataset.settings)
    # A pair is cut into its 3 s slices, and stills come with their masks, as msfsn takes them.
    inputs = replace(PROFILE_INPUTS.get(profile, FaceInputs("pair", 6)), masks=profile == "still")
    if not ours:
        loader = stock_loader(dataset, np.arange(dataset.manifest.counts.examples), inputs, recipe)
        return lambda: loader

    machine, random = Machine(device="cpu"), np.random.default_rng(0)
    items = inputs.open(url, recipe, open_cache(machine, Path(storage.absolute(url)).parent)).items
    feed, preparer = Feed(items, Device(machine)), Preparer(recipe, [0.5], [0.25])

    def batches() -> Iterable[Any]:
        groups = shuffled_groups(items, np.arange(len(items.owners)), recipe.batch_size, (0,))
        return (preparer.augmented(batch, random, recipe.size) for _, batch in feed.batches(groups))

    return batches


def _rate(profile: str, url: str, ours: bool) -> float:
    """Frames a CPU-second, over whole passes."""
    one_pass = _one_pass(profile, url, ours)
    start, frames = time.process_time(), 0
    while (seconds := time.process_time() - start) < _SECONDS:
        frames += sum(batch["faces"].shape[:2].numel() for batch in one_pass())
    return frames / seconds
