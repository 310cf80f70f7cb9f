"""Training histories as lines in a unit square."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from training.results.records import Epoch

_MOST_POINTS = 200
_MEASURES = {
    "loss": "Training loss",
    "accuracy": "Training accuracy",
    "validation_accuracy": "Validation accuracy",
    "validation_f1": "Validation F1",
    "validation_ccc": "Validation CCC",
}


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    epochs: int
    ticks: list[str]
    """Evenly spaced, from the bottom to the top."""
    lines: list[list[tuple[float, float]]]
    """One a history, with x and y from 0 to 1."""


def draw_curves(histories: Sequence[Sequence[Epoch]]) -> list[Chart]:
    """A chart for each measure that was recorded."""
    charts = []
    for measure, title in _MEASURES.items():
        series = [_values(history, measure) for history in histories]
        if not any(series):
            continue
        epochs = max(epoch for values in series for epoch in values)
        highest = max(value for values in series for value in values.values())
        top, form = (
            (_round_up(highest), "g") if measure == "loss" else (1.0, "g" if "ccc" in measure else ".0%")
        )
        lines = [
            [
                ((epoch - 1) / (epochs - 1) if epochs > 1 else 0, max(value, 0) / top)
                for epoch, value in values.items()
            ]
            for values in series
        ]
        charts.append(Chart(title, epochs, [format(top * step / 4, form) for step in range(5)], lines))
    return charts


def _values(history: Sequence[Epoch], measure: str) -> Mapping[int, float]:
    # Thinned from the end, so that the last epoch always shows.
    thinned = history[:: -(len(history) // _MOST_POINTS + 1)][::-1]
    values = {epoch.epoch: getattr(epoch, measure) for epoch in thinned}
    return {epoch: value for epoch, value in values.items() if value is not None and math.isfinite(value)}


def _round_up(value: float) -> float:
    step = 4 * 10.0 ** math.floor(math.log10(max(value, 1e-6) / 4))
    return max(math.ceil(value / step), 1) * step
