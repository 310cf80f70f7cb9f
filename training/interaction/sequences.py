"""Sequences of expressions, and the tensors that the interaction methods get from them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Floats
from schemas.names import EMOTIONS

SLICE_SECONDS = 3
UNSEEN = -1

Expressions = NDArray[np.int64]
"""(2, slices): for A and B, a position in EMOTIONS, or UNSEEN."""


def empathy(first: Floats, second: Floats) -> float:
    """The dynamic-time-warping distance of two (slices, features) sequences. The more alike, the lower."""
    costs = np.linalg.norm(first[:, None] - second[None], axis=2).tolist()
    above = [0.0] + [math.inf] * len(second)
    for row in costs:
        here = [math.inf]
        for column, cost in enumerate(row):
            here.append(cost + min(above[column], above[column + 1], here[column]))
        above = here
    return above[-1]


def encode(clips: Sequence[Expressions], slices: int) -> dict[str, Floats]:
    """The first slices of each clip: `expressions`, one-hot (N, 2, slices, 7), and `empathy`, (N, 1).

    A shorter clip is followed by zeros, which don't count towards its empathy.
    """
    expressions = np.zeros((len(clips), 2, slices, len(EMOTIONS)), np.float32)
    distances = np.zeros((len(clips), 1), np.float32)
    for place, clip in enumerate(clips):
        shown = held(clip[:, :slices])
        one_hot = (shown[..., None] == np.arange(len(EMOTIONS))).astype(np.float32)
        expressions[place, :, : shown.shape[1]] = one_hot
        distances[place] = empathy(*one_hot)
    return {"expressions": expressions, "empathy": distances}


def held(clip: Expressions) -> Expressions:
    """Someone out of view keeps the expression last seen, or before any, has the first."""
    seen = clip != UNSEEN
    places = np.where(seen, np.arange(clip.shape[1]), seen.argmax(1, keepdims=True))
    return np.take_along_axis(clip, np.maximum.accumulate(places, 1), 1)
