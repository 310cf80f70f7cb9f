"""Which frames a recipe uses, by pose, sharpness, face size and trust."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from schemas.dataset import Dataset, RangeReader
from schemas.errors import InputError
from schemas.sample import Sample
from training.config.recipe import FRAME_FILTERS, Recipe
from training.data.corpus import Indices, example_bounds


def used_frames(samples: Sequence[Sample], recipe: Recipe) -> list[NDArray[np.bool_]]:
    """A mask for each sample. If no frame passes, all are used, so that every example can be scored."""
    masks = [_passing(sample, recipe) for sample in samples]
    return masks if any(mask.any() for mask in masks) else [~mask for mask in masks]


def count_frames(dataset: Dataset, recipe: Recipe, reader: RangeReader) -> tuple[Indices, Indices]:
    """The frames used of each sample, and the examples in which none passes.

    A filter costs one pass over the shards here, which decodes no image.
    """
    stored = dataset.index["frames"].to_numpy().astype(np.int64)
    if not recipe.filters_frames:
        return stored, np.zeros(0, np.int64)
    unmeasured = [name for name in FRAME_FILTERS if getattr(recipe, name) and name != "min_face_size"]
    if unmeasured and dataset.manifest.format_version < 2:
        raise InputError(
            f"{dataset.url} was built before pose and quality were stored, so {unmeasured[0]} can't apply. "
            "Run its build command again."
        )
    samples = dataset.read(range(len(dataset)), reader)
    passed = np.fromiter((_passing(sample, recipe).sum() for sample in samples), np.int64)
    bounds = example_bounds(dataset)
    failed = np.flatnonzero(np.add.reduceat(passed, bounds[:-1]) == 0)
    for rows in map(slice, bounds[failed], bounds[failed + 1], strict=True):
        passed[rows] = stored[rows]
    return passed, failed


def _passing(sample: Sample, recipe: Recipe) -> NDArray[np.bool_]:
    yaw, pitch, _ = np.abs(sample.poses).T
    fails = (yaw > (recipe.max_yaw or np.inf)) | (pitch > (recipe.max_pitch or np.inf))
    fails |= (sample.sharpness < recipe.min_sharpness) | (sample.face_sizes < recipe.min_face_size)
    if recipe.trusted_only:
        fails |= sample.hidden | ~sample.trusted
    return np.asarray(~fails)
