"""The finished folds of a run, merged into one result."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from schemas import storage
from schemas.errors import InputError
from schemas.tables.spreadsheet import csv_bytes
from training.config.overlap import Overlap
from training.config.targets import Targets
from training.results.folder import PREDICTIONS, RESULTS, RunFolder, damage_reported
from training.results.metrics import (
    MEASURES,
    TITLES,
    Scores,
    bootstrap,
    confusion_matrix,
    measured,
    metric_of,
    shown,
)
from training.results.records import FoldRecord, Predictions, RunRecord, json_bytes

Finished = Sequence[tuple[FoldRecord, Predictions]]


@dataclass(frozen=True, slots=True)
class FoldScores(Scores):
    name: str
    fold: int | None


@dataclass(frozen=True, slots=True)
class Results(Scores):
    """Scores are pooled over the folds. Those of classes and of yes-or-no columns are fractions."""

    listed: int
    """How many would have been scored with every fold finished and no source rejected."""
    mean: dict[str, float]
    """Over folds, as the papers report it."""
    interval: dict[str, list[float]]
    """95%, by a bootstrap over subjects. Empty where a single subject was tested."""
    folds: list[FoldScores]
    classes: list[str]
    """The class names, or with --target the column names."""
    recall: dict[str, float | None]
    confusion: list[list[int]]
    """A row for each true class. Empty for numbers and yes-or-no columns, as is `recall`."""
    partial: bool
    missing: list[str]
    subject_independent: bool
    copies_left_out: int
    without_copies: Scores | None
    """On the test examples that have no copy in the training set, where some have."""
    notes: list[str]
    run: RunRecord
    overlap: Overlap = field(default_factory=Overlap)
    """How people were told apart, and how many test examples share theirs with the training set."""

    @property
    def people_note(self) -> str:
        """Empty where people were not told apart, which `notes` then says."""
        by = {"named": "their subject names", "face": "face"}.get(self.overlap.people)
        return f"People were told apart by {by}." if by else ""

    @property
    def measures(self) -> tuple[str, ...]:
        """The names of the scores that apply, the main one first."""
        return MEASURES[self.run.kind]

    def __str__(self) -> str:
        lines = [f"Scored {self.scored} of {self.listed}."]
        for name in self.measures:
            title = name if name == "accuracy" else TITLES[name]
            line = f"  {title:<9}{shown(name, getattr(self, name), 2):>7}"
            if self.interval:
                line += "   95% interval {} to {}".format(*(shown(name, end) for end in self.interval[name]))
            if len(self.folds) > 1:
                line += f"   mean of {len(self.folds)} folds {shown(name, self.mean[name], 2)}"
            lines.append(line)
        return "\n".join(filter(None, [*lines, self.people_note, *self.notes]))


def summarize(run: RunRecord, finished: Finished) -> Results:
    targets = run.targets
    records, tables = zip(*finished, strict=True)
    pooled = Predictions.joined(tables)
    folds = [
        FoldScores(**scores(targets, table), name=record.name, fold=record.fold) for record, table in finished
    ]
    confusion = np.zeros((0, 0), np.int64)
    if targets.exclusive:
        confusion = confusion_matrix(pooled.labels, pooled.probabilities.argmax(1), len(run.classes))
    metric, units = metric_of(run.kind, pooled.labels, pooled.probabilities), pooled.units
    some_copied = pooled.copied.any() and not pooled.copied.all()
    missing = [name for name in run.parts if name not in {record.name for record in records}]
    overlap = Overlap.pooled([record.overlap or _format_1_overlap(run, record) for record in records])
    results = Results(
        **scores(targets, pooled),
        listed=run.listed,
        mean={name: float(np.mean([getattr(fold, name) for fold in folds])) for name in MEASURES[run.kind]},
        interval=bootstrap(partial(measured, metric), units) if units.max() else {},
        folds=folds,
        classes=run.classes,
        recall={
            run.classes[position]: float(row[position] / row.sum()) if row.any() else None
            for position, row in enumerate(confusion)
        },
        confusion=confusion.tolist(),
        partial=bool(missing),
        missing=missing,
        subject_independent=overlap.independent and not pooled.copied.any(),
        copies_left_out=sum(record.copies_left_out for record in records),
        without_copies=Scores(**scores(targets, pooled, ~pooled.copied)) if some_copied else None,
        notes=[],
        run=run,
        overlap=overlap,
    )
    results.notes.extend([*_cautions(results, int(pooled.copied.sum())), *run.notes])
    if run.recipe.get("calibrate"):
        results.notes.append(
            "Calibrated: each test person's own unlabelled video was used to find their mean."
        )
    return results


def scores(targets: Targets, table: Predictions, chosen: Any = True) -> dict[str, Any]:
    """The fields of `Scores`, for the examples that a mask chooses."""
    weights = np.ones(len(table.examples)) * chosen
    metric = metric_of(targets.kind, table.labels, table.probabilities)
    each = {} if targets.exclusive else {name: values.tolist() for name, values in metric(weights).items()}
    columns = {
        column: {name: None if math.isnan(value) else value for name, value in zip(each, row, strict=True)}
        for column, row in zip(targets.names, zip(*each.values(), strict=True), strict=False)
    }
    return measured(metric, weights) | {"scored": int(weights.sum()), "columns": columns}


def merge(folder: RunFolder) -> Results:
    """Write the result of the folds that have finished, whichever jobs ran them."""
    run = folder.record()
    while True:
        finished = [(record, folder.predictions(record.name)) for record in folder.finished()]
        results = summarize(run, finished)
        storage.write(folder.file(PREDICTIONS), _predictions_csv(run.targets, finished))
        if results.confusion:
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
    with damage_reported(folder.file(RESULTS), "Run the training command again, which rewrites it."):
        stored = json.loads(storage.read(folder.file(RESULTS)))
        nested = {
            "folds": [FoldScores(**fold) for fold in stored["folds"]],
            "without_copies": stored["without_copies"] and Scores(**stored["without_copies"]),
            "run": run,
            "overlap": Overlap(**stored.get("overlap", {})),
        }
        return Results(**stored | nested)


def _format_1_overlap(run: RunRecord, fold: FoldRecord) -> Overlap:
    """Format 1 compared names within a data set, and nothing between two."""
    checked = fold.subject_independent and (run.protocol != "transfer" or run.checkpoint is not None)
    return Overlap("named" if checked else "unknown")


def _shared(overlap: Overlap, scored: int) -> Iterator[str]:
    if overlap.shared_people:
        yield f"In {overlap.shared_people} of {scored} test examples, the person seems to be in training too."
    if overlap.shared_recordings:
        yield f"{overlap.shared_recordings} of {scored} test examples share a recording with training."
    if overlap.unchecked:
        yield f"{overlap.unchecked} examples have a face too small to compare."
    if overlap.people == "unknown":
        yield (
            "People were not told apart: subjects are unnamed, and faces were not compared. "
            "Tiny faces, such as FER2013's, can't be."
        )


def _cautions(results: Results, copied: int) -> Iterator[str]:
    if results.partial:
        yield f"Partial: {', '.join(results.missing)} missing."
    if not results.subject_independent:
        claim = "" if results.overlap.shared_people or copied else "known to be "
        yield " ".join([f"Not {claim}subject-independent.", *_shared(results.overlap, results.scored)])
    if results.copies_left_out:
        yield f"{results.copies_left_out} examples were left out as copies of those on the other side."
    if copied:
        yield f"{copied} test examples have a copy in the training set."
    if clean := results.without_copies:
        main = results.measures[0]
        yield f"On the other {clean.scored}, the {main} is {shown(main, getattr(clean, main), 2)}."


def _predictions_csv(targets: Targets, finished: Finished) -> bytes:
    table, names = Predictions.joined([table for _, table in finished]), np.array(targets.names, object)
    columns: list[tuple[str, Any]] = [
        ("example", table.examples),
        ("fold", [record.fold for record, own in finished for _ in own.examples]),
    ]
    if targets.exclusive:
        columns += [("label", names[table.labels]), ("prediction", names[table.probabilities.argmax(1)])]
    columns.append(("subject", table.subjects))
    if not targets.exclusive:
        columns += zip((f"true_{name}" for name in names), _cells(table.labels), strict=True)
    columns += zip(targets.headers, _cells(table.probabilities), strict=True)
    columns += [("source", table.sources), ("start", table.starts), ("end", table.ends)]
    header, cells = zip(*columns, strict=True)
    return csv_bytes(header, zip(*cells, strict=True))


def _cells(values: Any) -> list[list[float | None]]:
    """The columns of an array, with an empty cell for NaN."""
    rounded = values.T.astype(float).round(6).tolist()
    return [[None if math.isnan(value) else value for value in column] for column in rounded]
