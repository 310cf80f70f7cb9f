"""The measures for each kind of target, and their bootstrap intervals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.config.targets import YES, Kind

Counts = NDArray[np.int64]
Values = NDArray[np.float64]
Metric = Callable[[Values], dict[str, Values]]
"""From a weight for each example to each measure: one value, or one for each column."""

MEASURES: dict[Kind, tuple[str, ...]] = {
    "classes": ("accuracy", "uar", "uf1"),
    "votes": ("accuracy", "uar", "uf1"),
    "binary": ("f1", "accuracy"),
    "numbers": ("ccc", "rmse"),
}
"""The first is the one that picks an epoch."""
TITLES = {"accuracy": "Accuracy", "uar": "UAR", "uf1": "UF1", "f1": "F1", "ccc": "CCC", "rmse": "RMSE"}
_RESAMPLES = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Scores:
    """A measure of another kind of target is NaN here, and absent from results.json."""

    accuracy: float = math.nan
    uar: float = math.nan
    """The mean recall of the classes that occur."""
    uf1: float = math.nan
    """The mean F1 of the classes that occur or are predicted."""
    f1: float = math.nan
    """The mean F1 of the yes-or-no columns in which a yes occurs or is predicted."""
    ccc: float = math.nan
    """Lin's concordance correlation, averaged over the columns. So is `rmse`, the root mean square error."""
    rmse: float = math.nan
    scored: int
    columns: dict[str, dict[str, float | None]] = field(default_factory=dict)
    """The measures of each yes-or-no or numeric column."""


def metric_of(kind: Kind, truth: NDArray[Any], outputs: NDArray[np.float32]) -> Metric:
    """`truth` is (N,) labels, or (N, columns) with NaN where a value is missing."""
    if kind == "numbers":
        return _agreement(truth, outputs)
    if kind == "binary":
        return _detection(truth, outputs > YES)
    return _classification(truth, outputs.argmax(1), outputs.shape[1])


def measured(metric: Metric, weights: Values) -> dict[str, float]:
    """Each measure, averaged over the columns for which it is defined; 0 if that is none."""
    return {name: _mean_of_defined(values) for name, values in metric(weights).items()}


def confusion_matrix(labels: Counts, predictions: Counts, classes: int) -> Counts:
    """A row for each true class, a column for each predicted one."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, classes)


def bootstrap(measure: Callable[[Values], Mapping[str, float]], units: Counts) -> dict[str, list[float]]:
    """95% intervals, from resampling whole units (subjects), which are numbered from 0."""
    random, count = np.random.default_rng(0), units.max() + 1
    times = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    draws = [measure(drawn.astype(np.float64)[units]) for drawn in times]
    return {name: np.quantile([draw[name] for draw in draws], [0.025, 0.975]).tolist() for name in draws[0]}


def shown(measure: str, value: float, digits: int = 1) -> str:
    """Fractions of examples as percentages, and the others as plain numbers."""
    if measure == "rmse":
        return f"{value:.{digits + 2}g}"
    return f"{value:.{digits + 1}f}" if measure == "ccc" else f"{value:.{digits}%}"


def _classification(labels: Counts, predictions: Counts, classes: int) -> Metric:
    def metric(weights: Values) -> dict[str, Values]:
        right = np.bincount(labels, weights * (labels == predictions), classes)
        true, predicted = np.bincount(labels, weights, classes), np.bincount(predictions, weights, classes)
        return {
            "accuracy": _ratio(right.sum(keepdims=True), true.sum(keepdims=True)),
            "uar": _ratio(right, true),
            "uf1": _ratio(2 * right, true + predicted),
        }

    return metric


def _detection(truth: NDArray[Any], said: NDArray[np.bool_]) -> Metric:
    known, yes = ~np.isnan(truth), truth == 1
    terms = np.array([known, known & (yes == said), yes & said, yes, known & said], np.float64)

    def metric(weights: Values) -> dict[str, Values]:
        count, right, found, true, predicted = weights @ terms
        return {"f1": _ratio(2 * found, true + predicted), "accuracy": _ratio(right, count)}

    return metric


def _agreement(truth: NDArray[Any], outputs: NDArray[np.float32]) -> Metric:
    known = ~np.isnan(truth)
    # Centred, so that squares of large values lose no digits.
    center = np.nansum(truth, 0, np.float64) / known.sum(0).clip(1)
    x, y = (np.where(known, values - center, 0) for values in (truth, outputs))
    terms = np.array([known, x, y, x * y, (x - y) ** 2], np.float64)

    def metric(weights: Values) -> dict[str, Values]:
        sums = weights @ terms
        mean_x, mean_y, product, error = _ratio(sums[1:], sums[0])
        covariance = product - mean_x * mean_y
        return {"ccc": _ratio(2 * covariance, error + 2 * covariance), "rmse": np.sqrt(error)}

    return metric


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Values:
    """NaN where `below` is 0."""
    return np.asarray(above / np.where(below > 0, below, np.nan), np.float64)


def _mean_of_defined(values: Values) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else 0.0
