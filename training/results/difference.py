"""The difference between two runs on the same folds, with an interval that is paired by subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from training.results.folder import RunFolder
from training.results.metrics import Counts, Metric, Values, bootstrap, measured, metric_of
from training.results.records import Predictions
from training.results.summary import Results


@dataclass(frozen=True, slots=True)
class Difference:
    run: int
    """A position among the runs, as is `baseline`."""
    baseline: int
    scores: dict[str, float]
    """The run's, less the baseline's."""
    interval: dict[str, list[float]]
    """95%. Empty where a single subject was tested."""
    subjects: int


def differences(folders: Sequence[str], results: Sequence[Results]) -> Iterator[Difference]:
    """Each run against the first that was tested on the same examples, with the same labels and folds."""
    baselines: dict[object, tuple[int, Metric]] = {}
    for position, (folder, result) in enumerate(zip(folders, results, strict=True)):
        tables = [RunFolder(folder).predictions(fold.name) for fold in result.folds]
        table = Predictions.joined(tables)
        metric = metric_of(result.run.kind, table.labels, table.probabilities)
        test = (*(tuple(own.examples) for own in tables), table.labels.tobytes(), *result.classes)
        first, baseline = baselines.setdefault(test, (position, metric))
        if first != position:
            units = table.units
            yield Difference(position, first, *paired(metric, baseline, units), int(units.max()) + 1)


def paired(
    metric: Metric, baseline: Metric, units: Counts
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Each draw of subjects scores both runs, so that how hard a subject is cancels out."""

    def gain(weights: Values) -> dict[str, float]:
        before = measured(baseline, weights)
        return {name: value - before[name] for name, value in measured(metric, weights).items()}

    return gain(np.ones(len(units))), bootstrap(gain, units) if units.max() else {}
