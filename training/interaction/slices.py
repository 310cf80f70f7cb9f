"""A pair's expressions, as a still model reads them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from schemas import storage
from schemas.errors import InputError
from schemas.names import EMOTIONS, emotion_name
from schemas.sample import INSTANT, Sample
from training.interaction.sequences import SLICE_SECONDS, UNSEEN, Expressions
from training.methods.included import INCLUDED
from training.methods.still import StillModel
from training.results.folder import find_weights


def still_weights(option: str) -> str:
    """The file that a recipe's `still` names. Format 1 left it empty for its one included model."""
    name = option or "fer2013"
    return INCLUDED[name].weights if name in INCLUDED else find_weights(storage.absolute(name))


def slice_numbers(times: NDArray[np.float64], start: float) -> NDArray[np.int64]:
    return np.floor((times - start + INSTANT) / SLICE_SECONDS).astype(np.int64).clip(0)


def read_expressions(samples: Iterable[Sample], still: StillModel, start: float) -> Expressions:
    """For A and B, the expression that is likeliest over each slice's frames. Slices count from `start`.

    A class outside the seven, such as contempt, is passed over. A hidden face counts as out of view.
    """
    matching = np.array([[emotion_name(name) == emotion for emotion in EMOTIONS] for name in still.classes])
    if matching.sum() < 2 or still.kind == "numbers":
        raise InputError(
            f"The still model's classes are {', '.join(still.classes)}. Use one that knows some of "
            f"{', '.join(EMOTIONS)}."
        )
    totals: dict[tuple[int, int], NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(EMOTIONS)))
    for sample in samples:
        rows = still.probabilities([sample]) @ matching * ~sample.hidden[:, None]
        for number, row in zip(slice_numbers(sample.timestamps, start).tolist(), rows, strict=True):
            totals[int(sample.role == "B"), number] += row
    expressions = np.full((2, 1 + max(number for _, number in totals)), UNSEEN)
    for place, total in totals.items():
        expressions[place] = total.argmax() if total.any() else UNSEEN
    return expressions
