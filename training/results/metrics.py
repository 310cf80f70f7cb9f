"""Accuracy, unweighted average recall and unweighted F1, all from a confusion matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]

NAMES = ("accuracy", "uar", "uf1")
_RESAMPLES = 1000


@dataclass(frozen=True, slots=True)
class Scores:
    accuracy: float
    uar: float
    """The mean recall of the classes that occur."""
    uf1: float
    """The mean F1 of the classes that occur or are predicted."""
    scored: int


def confusion_matrix(labels: Counts, predictions: Counts, classes: int) -> Counts:
    """A row for each true class, a column for each predicted one."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, classes)


def scores(confusion: Counts) -> Scores:
    right, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    either = true + predicted
    return Scores(
        accuracy=float(right.sum() / true.sum()),
        uar=float(np.mean(right[true > 0] / true[true > 0])),
        uf1=float(np.mean(2 * right[either > 0] / either[either > 0])),
        scored=int(true.sum()),
    )


def bootstrap(labels: Counts, predictions: Counts, units: Counts, classes: int) -> dict[str, list[float]]:
    """95% intervals, from resampling whole units (subjects), which are numbered from 0."""
    random = np.random.default_rng(0)
    count, cells = units.max() + 1, labels * classes + predictions
    draws = []
    for _ in range(_RESAMPLES):
        times = np.bincount(random.integers(count, size=count), minlength=count)
        confusion = np.bincount(cells, times[units], classes**2).reshape(classes, classes)
        draws.append(scores(confusion.astype(np.int64)))
    return {
        name: np.quantile([getattr(draw, name) for draw in draws], [0.025, 0.975]).tolist() for name in NAMES
    }
