"""The test examples' faces, and a model's attention laid over them."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow.compute as pc

from schemas.dataset import Dataset
from schemas.geometry import Floats
from schemas.pages.pictures import Picture, image_uri, key_frame, picture
from schemas.sample import Sample
from training.config.recipe import Recipe
from training.data.faces import PROFILE_INPUTS
from training.data.frame_filter import used_frames

_MOST_FRAMES = 16
_MAP_SIDE = 96


@dataclass(frozen=True, slots=True)
class Thumbnails:
    source: str
    pictures: list[Picture]
    """One for each person of the example."""


@dataclass(frozen=True, slots=True)
class Attention:
    """Weights are shares of the example's greatest. What a model doesn't have is empty."""

    source: str
    face: Picture
    patches: list[float]
    map_uri: str
    frames: list[tuple[str, float, float]]
    """Each frame's data URI, time in seconds and weight."""
    ranges: dict[str, tuple[float, float]]
    """The least and the greatest weight of each kind, as the model gave them."""


def thumbnails(dataset: Dataset, example: str) -> Thumbnails | None:
    """None where a later build has removed the example."""
    rows = _rows(dataset, example)
    roles = dataset.index["role"].take(rows).to_pylist() if rows else []
    samples = list(dataset.read(rows[roles.index(role)] for role in dict.fromkeys(roles)))
    return (
        Thumbnails(samples[0].source, [picture(sample, key_frame(sample)) for sample in samples])
        if samples
        else None
    )


def overlay_attention(
    dataset: Dataset, example: str, weights: Mapping[str, Floats], recipe: Recipe
) -> Attention | None:
    """`weights` are those of the example's first item, by the names of `RunFolder.attention`."""
    rows = _rows(dataset, example)
    if not rows:
        return None
    frames = _first_item(dataset, rows, recipe)
    sample, frame = frames[len(frames) // 2]
    finite = {name: np.nan_to_num(values.astype(np.float32)) for name, values in weights.items()}
    ranges = {name: (float(values.min()), float(values.max())) for name, values in finite.items()}
    shares = {name: values / (np.abs(values).max() or 1) for name, values in finite.items()}
    return Attention(
        source=sample.source,
        face=picture(sample, frame),
        patches=shares["patches"].tolist() if "patches" in shares else [],
        map_uri=_heat_map(shares["map"]) if "map" in shares else "",
        frames=_strip(frames, shares["frames"]) if "frames" in shares else [],
        ranges=ranges,
    )


def _rows(dataset: Dataset, example: str) -> list[int]:
    return list(pc.indices_nonzero(pc.equal(dataset.index["example"], example)).to_pylist())


def _first_item(dataset: Dataset, rows: list[int], recipe: Recipe) -> list[tuple[Sample, int]]:
    """The frames that the network was given, each as a sample and a position in it."""
    inputs = PROFILE_INPUTS[dataset.settings.profile]
    counts = dataset.index["frames"].take(rows).to_numpy().astype(np.int64)
    ends = [*inputs.chunk_starts(counts, np.zeros(1, np.int64))[1:], len(rows)]
    samples = inputs.chunks(list(dataset.read(rows if recipe.filters_frames else rows[: ends[0]])), recipe)[0]
    masks = zip(samples, used_frames(samples, recipe), strict=True)
    chunk = [(sample, frame) for sample, mask in masks for frame in np.flatnonzero(mask).tolist()]
    return [chunk[position] for position in inputs.frames_of_items(len(chunk))[0]]


def _heat_map(weights: Floats) -> str:
    levels = cv2.normalize(weights, weights.copy(), 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    colours = cv2.applyColorMap(cv2.resize(levels, (_MAP_SIDE, _MAP_SIDE)), cv2.COLORMAP_INFERNO)
    return image_uri(np.asarray(colours[..., ::-1], np.uint8))


def _strip(frames: list[tuple[Sample, int]], weights: Floats) -> list[tuple[str, float, float]]:
    """A long item is shown as stretches of frames: each by its first, with its mean weight."""
    bounds = np.linspace(0, len(weights), min(len(weights), _MOST_FRAMES) + 1).astype(int)
    means = np.array([weights[start:end].mean() for start, end in itertools.pairwise(bounds)])
    shown = (frames[start * len(frames) // len(weights)] for start in bounds[:-1])
    return [
        (
            image_uri(sample.faces[frame], 64),
            float(sample.timestamps[frame]),
            float(mean / (means.max() or 1)),
        )
        for (sample, frame), mean in zip(shown, means, strict=True)
    ]
