"""Where a face's crop lies in its frame. Transforms are (T, 2, 3)."""

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Floats

SMOOTHING_FRAMES = 6
"""How many neighbours on each side steady a frame's alignment."""
_SMOOTHING_SECONDS = 0.1

# The landmark model's box within a FER2013 image, measured on its training set. Framing faces the
# same way lets a model trained on that set read faces from any video.
CROP_BOX_SIDE = 0.88
CROP_BOX_CENTRE = (0.5, 0.548)

RIGID_POINTS = np.array([0, 1, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45, 48, 54])
"""The landmarks that expressions move least."""


def template(mean_shape: Floats, size: int, margin: float) -> Floats:
    """Where the landmarks of an average face lie in a crop."""
    within_crop = (mean_shape - 0.5) * CROP_BOX_SIDE + CROP_BOX_CENTRE
    points: Floats = ((within_crop + margin) / (1 + 2 * margin) * size - 0.5).astype(np.float32)
    return points


def fit_similarities(source: Floats, targets: Floats) -> Floats:
    """The turns, scalings and shifts that best take (N, 2) points to each of (T, N, 2)."""
    start, ends = source @ np.array([1, 1j]), targets @ np.array([1, 1j])
    centred = start - start.mean()
    factor = ends @ centred.conj() / (centred @ centred.conj())
    shift = ends.mean(axis=1) - factor * start.mean()
    columns = [factor.real, -factor.imag, shift.real, factor.imag, factor.real, shift.imag]
    return np.array(columns, np.float32).T.reshape(-1, 2, 3)


def smooth(transforms: Floats, times: NDArray[np.float64]) -> Floats:
    """A local straight-line fit in time, which removes jitter without lagging behind steady motion."""
    order = np.arange(len(times))
    offsets = times[None] - times[:, None]
    near = np.abs(order[None] - order[:, None]) <= SMOOTHING_FRAMES
    weights = np.exp(-0.5 * (offsets / _SMOOTHING_SECONDS) ** 2) * near
    weights /= weights.sum(axis=1, keepdims=True)
    mean = (weights * offsets).sum(axis=1, keepdims=True)
    variance = (weights * (offsets - mean) ** 2).sum(axis=1, keepdims=True)
    weights *= 1 - mean * (offsets - mean) / (variance + 1e-9)
    smoothed: Floats = (weights @ transforms.reshape(-1, 6)).astype(np.float32).reshape(-1, 2, 3)
    return smoothed


def inverted(transforms: Floats) -> Floats:
    linear = np.linalg.inv(transforms[:, :, :2])
    return np.concatenate([linear, -linear @ transforms[:, :, 2:]], axis=2)
