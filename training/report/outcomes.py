"""What became of each test example, and the views of that which the page gives."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.config.targets import YES, Targets
from training.results.metrics import MEASURES, measured, metric_of
from training.results.records import Predictions

_MOST_POINTS = 400


@dataclass(frozen=True, slots=True)
class Outcome:
    example: str
    subject: str | None
    label: str
    prediction: str
    error: float
    """For ranking mistakes: the probability of a wrong answer, or a number's distance in deviations."""
    confidence: float | None
    """The probability of the predicted class."""


@dataclass(frozen=True, slots=True)
class SubjectScore:
    name: str
    score: float
    """By the targets' main measure."""
    scored: int


@dataclass(frozen=True, slots=True)
class Scatter:
    column: str
    low: float
    high: float
    points: list[tuple[float, float]]
    """True and predicted values, from 0 at `low` to 1 at `high`."""


def outcomes_of(targets: Targets, table: Predictions) -> list[Outcome]:
    """For columns, an outcome names the one that the model got most wrong."""
    truth, outputs, rows = table.labels, table.probabilities, np.arange(len(table.examples))
    names = np.array(targets.names, object)
    confidences = [None] * len(rows)
    if targets.exclusive:
        labels, said = names[truth].tolist(), names[outputs.argmax(1)].tolist()
        errors, confidences = outputs.max(1) * (outputs.argmax(1) != truth), outputs.max(1).tolist()
    else:
        distances = np.nan_to_num(np.abs(outputs - truth), nan=-1)
        if targets.kind == "numbers":
            distances /= np.ma.masked_invalid(truth).std(0).filled(1).clip(1e-12)
        worst = distances.argmax(1)
        errors, truth, outputs = (values[rows, worst] for values in (distances, truth, outputs))
        if targets.kind == "binary":
            errors = errors * ((outputs > YES) != truth)
        labels, said = (
            [f"{name} {_word(targets, value)}" for name, value in zip(names[worst], values, strict=True)]
            for values in (truth, outputs)
        )
    return list(
        map(Outcome, table.examples, table.subjects, labels, said, errors.tolist(), confidences, strict=True)
    )


def by_subject(targets: Targets, table: Predictions) -> list[SubjectScore]:
    """The lowest score first."""
    rows = defaultdict(list)
    for row, subject in enumerate(table.subjects):
        if subject:
            rows[subject].append(row)
    scores = []
    for subject, own in rows.items():
        metric = metric_of(targets.kind, table.labels[own], table.probabilities[own])
        score = measured(metric, np.ones(len(own)))[MEASURES[targets.kind][0]]
        scores.append(SubjectScore(subject, score, len(own)))
    return sorted(scores, key=lambda one: (one.score, one.name))


def mistakes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The worst first."""
    wrong = (outcome for outcome in outcomes if outcome.prediction != outcome.label)
    return sorted(wrong, key=lambda outcome: -outcome.error)


def scatters(targets: Targets, table: Predictions) -> list[Scatter]:
    """For each numeric column, an even sample of the test examples."""
    charts = []
    for position, column in enumerate(targets.names if targets.kind == "numbers" else ()):
        pairs = np.stack([table.labels[:, position], table.probabilities[:, position]], 1)
        pairs = pairs[~np.isnan(pairs[:, 0])]
        if len(pairs):
            low, high = float(pairs.min()), float(pairs.max())
            points = (pairs[:: len(pairs) // _MOST_POINTS + 1] - low) / (high - low or 1)
            charts.append(Scatter(column, low, high, list(map(tuple, points.tolist()))))
    return charts


def _word(targets: Targets, value: float) -> str:
    if targets.kind == "numbers":
        return f"{value:.3g}"
    return "yes" if value > YES else "no"
