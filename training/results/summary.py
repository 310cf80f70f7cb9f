"""The finished parts of a run, merged into one result."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from schemas import storage
from schemas.errors import InputError
from schemas.tables.spreadsheet import csv_bytes
from training.results.folder import (
    PREDICTIONS,
    RESULTS,
    PartRecord,
    Predictions,
    RunFolder,
    RunRecord,
    json_bytes,
)
from training.results.metrics import NAMES, Scores, bootstrap, confusion_matrix, scores

Finished = Sequence[tuple[PartRecord, Predictions]]


@dataclass(frozen=True, slots=True)
class FoldScores(Scores):
    name: str
    fold: int | None


@dataclass(frozen=True, slots=True)
class Results(Scores):
    """Scores are fractions, pooled over the folds."""

    listed: int
    """How many would have been scored with every fold finished and no source rejected."""
    mean: dict[str, float]
    """Over folds, as the papers report it."""
    interval: dict[str, list[float]]
    """95%, by a bootstrap over subjects. Empty where a single subject was tested."""
    folds: list[FoldScores]
    classes: list[str]
    recall: dict[str, float | None]
    confusion: list[list[int]]
    """A row for each true class."""
    partial: bool
    missing: list[str]
    subject_independent: bool
    copies_left_out: int
    without_copies: Scores | None
    """On the test examples that have no copy in the training set, where some have."""
    notes: list[str]
    run: RunRecord

    def __str__(self) -> str:
        lines = [f"Scored {self.scored} of {self.listed}."]
        for name, title in zip(NAMES, ("accuracy", "UAR", "UF1"), strict=True):
            line = f"  {title:<9}{getattr(self, name):7.2%}"
            if self.interval:
                line += "   95% interval {:.1%} to {:.1%}".format(*self.interval[name])
            if len(self.folds) > 1:
                line += f"   mean of {len(self.folds)} folds {self.mean[name]:.2%}"
            lines.append(line)
        return "\n".join(lines + self.notes)


def summarize(run: RunRecord, finished: Finished) -> Results:
    count = len(run.classes)
    parts, tables = zip(*finished, strict=True)
    labels = np.concatenate([table.labels for table in tables])
    predicted = np.concatenate([table.probabilities.argmax(1) for table in tables])
    fresh = ~np.concatenate([table.copied for table in tables])
    confusions = [confusion_matrix(table.labels, table.probabilities.argmax(1), count) for table in tables]
    folds = [
        FoldScores(**asdict(scores(confusion)), name=part.name, fold=part.fold)
        for part, confusion in zip(parts, confusions, strict=True)
    ]
    confusion = np.sum(confusions, 0)
    people = [
        subject or group
        for table in tables
        for subject, group in zip(table.subjects, table.groups, strict=True)
    ]
    units = np.unique(np.array(people, object), return_inverse=True)[1]
    without_copies = None
    if fresh.any() and not fresh.all():
        without_copies = scores(confusion_matrix(labels[fresh], predicted[fresh], count))
    done = {part.name for part in parts}
    missing = [name for name in run.parts if name not in done]
    results = Results(
        **asdict(scores(confusion)),
        listed=run.listed,
        mean={name: float(np.mean([getattr(fold, name) for fold in folds])) for name in NAMES},
        interval=bootstrap(labels, predicted, units, count) if units.max() else {},
        folds=folds,
        classes=run.classes,
        recall={
            name: float(row[position] / row.sum()) if row.any() else None
            for position, (name, row) in enumerate(zip(run.classes, confusion, strict=True))
        },
        confusion=confusion.tolist(),
        partial=bool(missing),
        missing=missing,
        subject_independent=all(part.subject_independent for part in parts),
        copies_left_out=sum(part.copies_left_out for part in parts),
        without_copies=without_copies,
        notes=[],
        run=run,
    )
    results.notes.extend([*_cautions(results, int((~fresh).sum())), *run.notes])
    return results


def merge(folder: RunFolder) -> Results:
    """Write the result of the parts that have finished, whichever jobs ran them."""
    run = folder.record()
    while True:
        finished = [(part, folder.predictions(part.name)) for part in folder.finished()]
        results = summarize(run, finished)
        storage.write(folder.file(PREDICTIONS), _predictions_csv(run.classes, finished))
        rows = ([name, *row] for name, row in zip(run.classes, results.confusion, strict=True))
        storage.write(folder.file("confusion.csv"), csv_bytes(["label", *run.classes], rows))
        storage.write(folder.file(RESULTS), json_bytes(results))
        # A job that finished meanwhile may have written a fuller result, which ours has just replaced.
        if not any(map(folder.is_finished, results.missing)):
            return results


def read_results(url: storage.Location) -> Results:
    folder = RunFolder(url)
    run = folder.record()
    if not storage.exists(folder.file(RESULTS)):
        raise InputError(f"{folder.url} has no {RESULTS}: no fold has finished. Run its command again.")
    stored = json.loads(storage.read(folder.file(RESULTS)))
    nested = {
        "folds": [FoldScores(**fold) for fold in stored["folds"]],
        "without_copies": stored["without_copies"] and Scores(**stored["without_copies"]),
        "run": run,
    }
    return Results(**stored | nested)


def _cautions(results: Results, copied: int) -> list[str]:
    notes = []
    if results.partial:
        notes.append(f"Partial: {', '.join(results.missing)} missing.")
    if not results.subject_independent:
        notes.append("Not subject-independent: subjects are unknown, or some are on both sides of the split.")
    if results.copies_left_out:
        notes.append(
            f"{results.copies_left_out} examples were left out as copies of those on the other side."
        )
    if copied:
        notes.append(f"{copied} test examples have a copy in the training set.")
    if clean := results.without_copies:
        notes.append(f"On the other {clean.scored}, the accuracy is {clean.accuracy:.2%}.")
    return notes


def _predictions_csv(classes: list[str], finished: Finished) -> bytes:
    header = ["example", "fold", "label", "prediction", "subject", *(f"p_{name}" for name in classes)]
    rows = (
        [
            example,
            part.fold,
            classes[label],
            classes[row.argmax()],
            subject,
            *row.astype(float).round(6).tolist(),
        ]
        for part, table in finished
        for example, label, subject, row in zip(
            table.examples, table.labels, table.subjects, table.probabilities, strict=True
        )
    )
    return csv_bytes(header, rows)
