"""Samples to items of a fixed number of frames. The index alone says how many items there are."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from schemas.dataset import Dataset, RangeReader, open_dataset
from schemas.errors import InputError
from schemas.geometry import PATCH_COUNT, Pixels
from schemas.sample import Sample
from schemas.settings import Settings
from training.config.recipe import Recipe
from training.data.corpus import Corpus, Indices, Tensors, dataset_corpus, example_bounds, run_starts

Arrays = dict[str, NDArray[Any]]

_PASSAGE_FRAMES = 256


@dataclass(frozen=True, slots=True)
class FaceInputs:
    """Items hold `faces`, uint8 (T, H, W, C), and on request `masks` (T, H, W, 1) and `centers`."""

    profile: str
    length: int
    """T."""
    spacing: str = "adjacent"
    """How a passage is cut: into runs of "adjacent" frames, "interleaved" segments, or one "whole"."""
    masks: bool = False
    centers: bool = False

    def open(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        dataset = open_dataset(url)
        require_profile(dataset, self.profile)
        return dataset_corpus(dataset, ShardItems(dataset, self, recipe, reader))

    def cut(self, samples: Sequence[Sample], recipe: Recipe) -> Tensors:
        frames = np.array([len(sample.records) for sample in samples])
        bounds = [*self.passage_starts(frames, np.zeros(1, np.int64)), len(samples)]
        pieces = []
        for start, end in itertools.pairwise(bounds):
            chosen = self.frames_of_items(int(frames[start:end].sum()))
            pieces.append(
                {name: rows[chosen] for name, rows in self.decode(samples[start:end], recipe).items()}
            )
        return {
            name: torch.from_numpy(np.concatenate([piece[name] for piece in pieces])) for name in pieces[0]
        }

    def passage_starts(self, frames: Indices, example_starts: Indices) -> Indices:
        """A passage is an example's samples, joined. A long example has several, so that memory is bounded,
        but never one too short to fill an item."""
        starts: list[int] = []
        counts = frames.tolist()
        for first, end in itertools.pairwise([*example_starts.tolist(), len(counts)]):
            starts.append(first)
            held, left = 0, sum(counts[first:end])
            for row in range(first, end):
                if held + counts[row] > _PASSAGE_FRAMES and min(held, left) >= self.length:
                    starts.append(row)
                    held = 0
                held, left = held + counts[row], left - counts[row]
        return np.array(starts, np.int64)

    def item_counts(self, frames: Indices) -> Indices:
        if self.spacing == "whole":
            return np.ones_like(frames)
        return (
            np.maximum(frames // self.length, 1)
            if self.spacing == "interleaved"
            else -(-frames // self.length)
        )

    def frames_of_items(self, frames: int) -> Indices:
        """(items, T) positions among a passage's frames. A passage shorter than T repeats frames."""
        steps = np.arange(self.length)
        if frames <= self.length or self.spacing == "whole":
            return ((2 * steps + 1) * frames // (2 * self.length))[None]
        count = int(self.item_counts(np.array(frames)))
        if self.spacing == "interleaved":
            return np.arange(count)[:, None] + steps * count
        return np.arange(count)[:, None] * (frames - self.length) // (count - 1) + steps

    def decode(self, samples: Sequence[Sample], recipe: Recipe) -> Arrays:
        """A passage's frames, in the recipe's colours, and no larger than the recipe needs."""
        if len(samples) > 1:
            each = [self.decode([sample], recipe) for sample in samples]
            return {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}
        sample = samples[0]
        side, channels = stored_form(sample.settings, recipe)
        arrays: Arrays = {"faces": _recolour(_shrink(sample.faces, side), channels)}
        if self.masks:
            arrays["masks"] = _shrink(sample.masks.view(np.uint8)[..., None] * np.uint8(255), side)
        if self.centers:
            arrays["centers"] = (sample.patch_centers + 0.5) / sample.settings.size
        return arrays


PROFILE_INPUTS = {
    "still": FaceInputs("still", 1),
    "clip": FaceInputs("clip", 16, "interleaved"),
    "micro": FaceInputs("micro", 10, "whole", centers=True),
    "classroom": FaceInputs("classroom", 120),
}


def profile_inputs(profile: str) -> FaceInputs:
    if profile not in PROFILE_INPUTS:
        raise InputError(
            f"Batches of faces are made for the profiles {', '.join(PROFILE_INPUTS)}, not {profile!r}. "
            "Read its samples with schemas.open_dataset."
        )
    return PROFILE_INPUTS[profile]


class ShardItems:
    """Items read from a data set's shards as they are asked for."""

    def __init__(self, dataset: Dataset, inputs: FaceInputs, recipe: Recipe, reader: RangeReader) -> None:
        self._dataset, self._inputs, self._recipe, self._reader = dataset, inputs, recipe, reader
        frames = dataset.index["frames"].to_numpy().astype(np.int64)
        example_starts = example_bounds(dataset)[:-1]
        starts = inputs.passage_starts(frames, example_starts)
        counts = inputs.item_counts(np.add.reduceat(frames, starts))
        self._rows = np.append(starts, len(frames))
        self._first_items = np.cumsum(counts) - counts
        self.passages: Indices = np.repeat(np.arange(len(starts)), counts)
        rows = starts[self.passages]
        self.owners: Indices = np.searchsorted(example_starts, rows, "right") - 1
        self.shards: Indices = (
            np.searchsorted(run_starts(dataset.index["shard"].to_numpy()), rows, "right") - 1
        )
        side, channels = stored_form(dataset.settings, recipe)
        frame_bytes = side * side * (channels + inputs.masks) + inputs.centers * PATCH_COUNT * 8
        self.item_bytes = inputs.length * frame_bytes

    def load(self, items: Indices) -> Tensors:
        # In stored order, so that each passage is decoded once and neighbours share a read.
        places = np.argsort(items, kind="stable")
        passages = self.passages[items[places]]
        wanted = list(
            zip(places.tolist(), (items[places] - self._first_items[passages]).tolist(), strict=True)
        )
        starts = run_starts(passages)
        rows = list(map(range, self._rows[passages[starts]], self._rows[passages[starts] + 1]))
        samples = self._dataset.read(itertools.chain.from_iterable(rows), self._reader)
        loaded: Arrays = {}
        cuts: dict[int, Indices] = {}
        for span, (start, end) in zip(rows, itertools.pairwise([*starts.tolist(), len(items)]), strict=True):
            for name, frames in self._inputs.decode(
                list(itertools.islice(samples, len(span))), self._recipe
            ).items():
                if name not in loaded:
                    loaded[name] = np.empty(
                        (len(items), self._inputs.length, *frames.shape[1:]), frames.dtype
                    )
                if len(frames) not in cuts:
                    cuts[len(frames)] = self._inputs.frames_of_items(len(frames))
                for place, item in wanted[start:end]:
                    frames.take(cuts[len(frames)][item], 0, loaded[name][place], "clip")
        return {name: torch.from_numpy(array) for name, array in loaded.items()}


def require_profile(dataset: Dataset, profile: str) -> None:
    if dataset.settings.profile != profile:
        raise InputError(
            f"This model needs a data set of the {profile} profile, and {dataset.url} has the "
            f"{dataset.settings.profile} profile. Build one with "
            f"`python -m pipelines.run --profile {profile}`."
        )
    if not len(dataset):
        raise InputError(f"{dataset.url} has no samples. Its rejected list says why.")


def stored_form(settings: Settings, recipe: Recipe) -> tuple[int, int]:
    """The side and channels of decoded items. Enlarging is left to the warp, where it is free."""
    return min(settings.size, recipe.size or settings.size), recipe.channels or settings.channels


def _shrink(images: Pixels, side: int) -> Pixels:
    count, size, _, channels = images.shape
    if size == side:
        return images
    # Averaging over areas never mixes two frames of a strip, since their borders fall on whole pixels.
    strip: Any = cv2.resize(
        images.reshape(-1, size, channels), (side, count * side), interpolation=cv2.INTER_AREA
    )
    shrunk: Pixels = strip.reshape(count, side, side, channels)
    return shrunk


def _recolour(images: Pixels, channels: int) -> Pixels:
    if images.shape[-1] == channels:
        return images
    conversion = cv2.COLOR_RGB2GRAY if channels == 1 else cv2.COLOR_GRAY2RGB
    strip: Any = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), conversion)
    recoloured: Pixels = strip.reshape(*images.shape[:3], channels)
    return recoloured
