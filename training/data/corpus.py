"""A run's examples and items, from a data set's shards or from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from schemas import manifest
from schemas.dataset import Dataset
from schemas.index import REJECTED
from schemas.settings import Settings
from training.config.targets import Kind, Targets

Tensors = dict[str, torch.Tensor]
"""Named tensors, with one row for each item."""
Indices = NDArray[np.int64]
Texts = NDArray[Any]
"""An object array of str, with None where the value is unknown."""


@dataclass(frozen=True, slots=True)
class Examples:
    """Columns, with one row for each example."""

    names: Texts
    labels: Indices
    """Positions in the classes. Here and in `folds`, -1 means none."""
    subjects: Texts
    groups: Texts
    folds: Indices
    splits: Texts
    hashes: Texts
    """Equal for copies of the same media."""
    columns: pa.Table
    """The index's row for each example's first sample, with the columns of the user's table."""
    samples: pa.Table
    """The index's row for every sample."""
    sample_owners: Indices
    """The example of each."""
    values: NDArray[np.float32] | None = None
    """(examples, columns) of --target, with NaN where one is missing."""

    @classmethod
    def from_table(cls, samples: pa.Table, classes: Sequence[str]) -> Self:
        """From one row for each sample, with columns named as in `schemas.index.INDEX`."""
        starts = run_starts(samples["example"].to_numpy())
        table = samples.take(starts) if len(starts) < len(samples) else samples

        def numbers(values: list[int | None]) -> Indices:
            return np.array([-1 if value is None else value for value in values], np.int64)

        positions = {name: position for position, name in enumerate(classes)}
        return cls(
            names=column_texts(table, "example"),
            labels=numbers([positions.get(label) for label in column_texts(table, "label")]),
            subjects=column_texts(table, "subject"),
            groups=column_texts(table, "group"),
            folds=numbers(table["fold"].to_pylist()),
            splits=column_texts(table, "split"),
            hashes=column_texts(table, "content_hash"),
            columns=table,
            samples=samples,
            sample_owners=np.repeat(np.arange(len(starts)), np.diff(starts, append=len(samples))),
        )

    def texts(self, column: str) -> Texts:
        """All None for a column that is absent."""
        return column_texts(self.columns, column)

    @property
    def truth(self) -> NDArray[Any]:
        """What training learns."""
        return self.labels if self.values is None else self.values

    @property
    def learnable(self) -> NDArray[np.bool_]:
        """Which examples have a label, or with --target, a value."""
        return self.labels >= 0 if self.values is None else np.asarray(~np.isnan(self.values).all(1))


class Items(Protocol):
    """An item is one row of a batch: a still, or a fixed number of frames.

    The three arrays have one entry for each item, in ascending order.
    """

    owners: Indices
    """The position of the item's example."""
    chunks: Indices
    """A chunk is consecutive samples of one example, which are decoded together and cut into items."""
    shards: Indices
    item_bytes: int

    def load(self, items: Indices) -> Tensors:
        """These items, in this order, on the CPU."""


class TensorItems:
    """Items that are in memory already, one for each example."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        count = len(next(iter(tensors.values())))
        self.owners: Indices = np.arange(count)
        self.chunks = self.owners
        self.shards: Indices = np.zeros(count, np.int64)
        self.item_bytes = sum(tensor[:1].nbytes for tensor in tensors.values())

    def load(self, items: Indices) -> Tensors:
        return {name: tensor[torch.from_numpy(items)] for name, tensor in self.tensors.items()}


@dataclass(frozen=True, slots=True)
class ExampleTable:
    """A data set's examples, and how they are divided: all that scoring needs."""

    url: str
    identity: str
    """Changes with the content, the labels or the folds."""
    classes: tuple[str, ...]
    """The class names, or with --target the column names."""
    protocol: manifest.Protocol
    examples: Examples
    rejected: pa.Table = field(default_factory=REJECTED.empty_table, kw_only=True)
    kind: Kind = field(default="classes", kw_only=True)
    filtered_out: Indices | None = field(default=None, kw_only=True)
    """The examples in which no frame passes the recipe's filter. None where there are no frames to filter."""

    @property
    def targets(self) -> Targets:
        return Targets(self.kind, self.classes)

    @property
    def answers(self) -> NDArray[Any]:
        """What predictions are scored against. Votes are learnt as counts, and scored by labels."""
        return self.examples.labels if self.targets.exclusive else self.examples.truth

    @property
    def scorable(self) -> NDArray[np.bool_]:
        return self.examples.labels >= 0 if self.targets.exclusive else self.examples.learnable


@dataclass(frozen=True, slots=True)
class Corpus(ExampleTable):
    items: Items
    settings: Settings | None = None
    """How the faces were prepared, where there are any."""

    def items_of(self, examples: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.items.owners, examples))

    def truth_of(self, items: Indices) -> NDArray[Any]:
        return self.examples.truth[self.items.owners[items]]


def example_bounds(dataset: Dataset) -> Indices:
    """Example i has the rows of the index from bounds[i] up to bounds[i + 1]."""
    return np.append(run_starts(dataset.index["example"].to_numpy()), len(dataset))


def run_starts(values: NDArray[Any]) -> Indices:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))


def example_table(dataset: Dataset) -> ExampleTable:
    examples = Examples.from_table(dataset.index, dataset.classes)
    stored = dataset.manifest
    return ExampleTable(
        dataset.url, stored.identity, stored.classes, stored.protocol, examples, rejected=dataset.rejected
    )


def dataset_corpus(dataset: Dataset, items: Items, filtered_out: Indices | None = None) -> Corpus:
    table = replace(example_table(dataset), filtered_out=filtered_out)
    known = {item.name: getattr(table, item.name) for item in fields(table)}
    return Corpus(**known, items=items, settings=dataset.settings)


def column_texts(table: pa.Table, column: str, rows: Indices | None = None) -> Texts:
    """Of all rows by default. All None for a column that is absent."""
    values = table[column] if column in table.column_names else pa.nulls(len(table))
    return np.array((values if rows is None else values.take(rows)).to_pylist(), object)
