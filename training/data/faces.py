"""Samples to items of a fixed number of frames. The items are counted before any is decoded."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from schemas.dataset import Dataset, RangeReader, open_dataset
from schemas.errors import InputError
from schemas.geometry import PATCH_COUNT
from schemas.sample import Sample
from schemas.settings import Settings
from training.config.recipe import Recipe
from training.data.corpus import Corpus, Indices, Tensors, dataset_corpus, example_bounds, run_starts
from training.data.frame_filter import count_frames, used_frames
from training.data.frames import joined_windows, recoloured, resized

Arrays = dict[str, NDArray[Any]]

_CHUNK_FRAMES = 256


@dataclass(frozen=True, slots=True)
class FaceInputs:
    """Items hold `faces`, uint8 (T, H, W, C), and whatever else the flags ask for."""

    profile: str
    length: int
    """T."""
    spacing: str = "adjacent"
    """How a chunk is cut: into runs of "adjacent" frames, "interleaved" segments, or one "whole"."""
    masks: bool = False
    """uint8 (T, H, W, 1)."""
    centers: bool = False
    """(T, 24, 2) in shares of the side. Augmentation moves them with the face, as it does `landmarks`."""
    landmarks: bool = False
    """(T, 68, 2) in shares of the side."""
    poses: bool = False
    """(T, 3) yaw, pitch and roll in degrees; NaN in format 1. A mirror image negates yaw and roll."""
    extras: tuple[str, ...] = ()
    """Other arrays of a `Sample` with a row a frame, such as "transforms". Augmentation leaves them."""
    stride: int = 0
    """Above 0, "adjacent" items take every so many frames, and a short chunk repeats only its last."""

    def open(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        dataset = open_dataset(url)
        require_profile(dataset, self.profile)
        return self.corpus(dataset, recipe, reader)

    def corpus(self, dataset: Dataset, recipe: Recipe, reader: RangeReader) -> Corpus:
        frames, filtered_out = count_frames(dataset, recipe, reader)
        return dataset_corpus(dataset, ShardItems(dataset, frames, self, recipe, reader), filtered_out)

    def cut(self, samples: Sequence[Sample], recipe: Recipe) -> Tensors:
        chunks = []
        for chunk in self.chunks(samples, recipe):
            decoded = self.decode(chunk, recipe)
            chosen = self.frames_of_items(len(decoded["faces"]))
            chunks.append({name: rows[chosen] for name, rows in decoded.items()})
        return {
            name: torch.from_numpy(np.concatenate([chunk[name] for chunk in chunks])) for name in chunks[0]
        }

    def chunks(self, samples: Sequence[Sample], recipe: Recipe) -> list[Sequence[Sample]]:
        """Of one example."""
        frames = np.array([mask.sum() for mask in used_frames(samples, recipe)])
        bounds = [*self.chunk_starts(frames, np.zeros(1, np.int64)), len(samples)]
        return [samples[start:end] for start, end in itertools.pairwise(bounds)]

    @property
    def span(self) -> int:
        """The frames that an "adjacent" item stands for."""
        return self.length * (self.stride or 1)

    def chunk_starts(self, frames: Indices, example_starts: Indices) -> Indices:
        """A chunk is an example's samples, joined. A long example has several, so that memory is bounded,
        but never one too short to fill an item."""
        count_of = frames.tolist().__getitem__
        examples = itertools.starmap(range, itertools.pairwise([*example_starts.tolist(), len(frames)]))
        chunks = (joined_windows(rows, count_of, self.span, _CHUNK_FRAMES) for rows in examples)
        return np.array([chunk[0] for own in chunks for chunk in own], np.int64)

    def item_counts(self, frames: Indices) -> Indices:
        if self.spacing == "whole":
            return np.ones_like(frames)
        return (
            np.maximum(frames // self.length, 1) if self.spacing == "interleaved" else -(-frames // self.span)
        )

    def frames_of_items(self, frames: int) -> Indices:
        """(items, T) positions among a chunk's frames. A chunk shorter than T repeats frames."""
        steps = np.arange(self.length)
        if self.stride and frames <= self.span:
            return np.minimum(steps * self.stride, frames - 1)[None]
        if frames <= self.length or self.spacing == "whole":
            return ((2 * steps + 1) * frames // (2 * self.length))[None]
        count = int(self.item_counts(np.array(frames)))
        if self.spacing == "interleaved":
            return np.arange(count)[:, None] + steps * count
        return np.arange(count)[:, None] * (frames - self.span) // (count - 1) + steps * (self.stride or 1)

    def decode(self, samples: Sequence[Sample], recipe: Recipe) -> Arrays:
        """A chunk's frames that the recipe uses, in its colours, and no larger than it needs."""
        each = [self._decode_sample(sample, recipe) for sample in samples]
        arrays = each[0]
        if len(each) > 1:
            arrays = {name: np.concatenate([own[name] for own in each]) for name in arrays}
        if not recipe.filters_frames:
            return arrays
        used = np.concatenate(used_frames(samples, recipe))
        return {name: rows[used] for name, rows in arrays.items()}

    def _decode_sample(self, sample: Sample, recipe: Recipe) -> Arrays:
        side, channels = stored_form(sample.settings, recipe)
        arrays: Arrays = {"faces": recoloured(resized(sample.faces, side), channels)}
        if self.masks:
            arrays["masks"] = resized(sample.masks.view(np.uint8)[..., None] * np.uint8(255), side)
        if self.centers:
            arrays["centers"] = (sample.patch_centers + 0.5) / sample.settings.size
        if self.landmarks:
            arrays["landmarks"] = (sample.landmarks + 0.5) / sample.settings.size
        for name in ("poses",) * self.poses + self.extras:
            arrays[name] = getattr(sample, name)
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

    def __init__(
        self, dataset: Dataset, frames: Indices, inputs: FaceInputs, recipe: Recipe, reader: RangeReader
    ) -> None:
        """`frames` is how many of each sample's frames are used."""
        self._dataset, self._inputs, self._recipe, self._reader = dataset, inputs, recipe, reader
        example_starts = example_bounds(dataset)[:-1]
        starts = inputs.chunk_starts(frames, example_starts)
        counts = inputs.item_counts(np.add.reduceat(frames, starts))
        self._rows = np.append(starts, len(frames))
        self._first_items = np.cumsum(counts) - counts
        self.chunks: Indices = np.repeat(np.arange(len(starts)), counts)
        rows = starts[self.chunks]
        self.owners: Indices = np.searchsorted(example_starts, rows, "right") - 1
        self.shards: Indices = (
            np.searchsorted(run_starts(dataset.index["shard"].to_numpy()), rows, "right") - 1
        )
        side, channels = stored_form(dataset.settings, recipe)
        points = inputs.centers * PATCH_COUNT + inputs.landmarks * 68
        frame_bytes = side * side * (channels + inputs.masks) + 8 * points
        self.item_bytes = inputs.length * frame_bytes

    def load(self, items: Indices) -> Tensors:
        # In stored order, so that each chunk is decoded once and neighbours share a read.
        places = np.argsort(items, kind="stable")
        chunks = self.chunks[items[places]]
        wanted = list(zip(places.tolist(), (items[places] - self._first_items[chunks]).tolist(), strict=True))
        starts = run_starts(chunks)
        rows = list(map(range, self._rows[chunks[starts]], self._rows[chunks[starts] + 1], strict=True))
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
