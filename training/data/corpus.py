"""What a run learns from, whether it lies in shards or in a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from schemas import manifest
from schemas.dataset import Dataset
from schemas.index import REJECTED
from schemas.settings import Settings

Tensors = dict[str, torch.Tensor]
"""Named tensors with a row an item."""
Indices = NDArray[np.int64]
Texts = NDArray[Any]
"""An object array of str, with None where the value is unknown."""


@dataclass(frozen=True, slots=True)
class Examples:
    """Columns, with a row an example."""

    names: Texts
    labels: Indices
    """Positions in the classes; -1 where there is no label. So with `folds`."""
    subjects: Texts
    groups: Texts
    folds: Indices
    splits: Texts
    hashes: Texts
    """Equal for copies of the same media."""

    @classmethod
    def from_table(cls, table: pa.Table, classes: Sequence[str]) -> Self:
        """From columns named as in `schemas.index.INDEX`."""

        def texts(name: str) -> Texts:
            return np.array(table[name].to_pylist(), object)

        def numbers(values: list[int | None]) -> Indices:
            return np.array([-1 if value is None else value for value in values], np.int64)

        positions = {name: position for position, name in enumerate(classes)}
        return cls(
            names=texts("example"),
            labels=numbers([positions.get(label) for label in texts("label")]),
            subjects=texts("subject"),
            groups=texts("group"),
            folds=numbers(table["fold"].to_pylist()),
            splits=texts("split"),
            hashes=texts("content_hash"),
        )


class Items(Protocol):
    """The rows that a network gets. The three arrays have an entry an item, and never descend."""

    owners: Indices
    """Its example."""
    passages: Indices
    """Items of one passage are decoded together."""
    shards: Indices
    item_bytes: int

    def load(self, items: Indices) -> Tensors:
        """These items, in this order, on the CPU."""


class TensorItems:
    """Items that are in memory already, one an example."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        count = len(next(iter(tensors.values())))
        self.owners: Indices = np.arange(count)
        self.passages = self.owners
        self.shards: Indices = np.zeros(count, np.int64)
        self.item_bytes = sum(tensor[:1].nbytes for tensor in tensors.values())

    def load(self, items: Indices) -> Tensors:
        return {name: tensor[torch.from_numpy(items)] for name, tensor in self.tensors.items()}


@dataclass(frozen=True, slots=True)
class ExampleTable:
    """Who is in a data set, and how it is divided: all that scoring needs."""

    url: str
    identity: str
    """Changes with the content, the labels or the folds."""
    classes: tuple[str, ...]
    protocol: manifest.Protocol
    examples: Examples
    rejected: pa.Table = field(default_factory=REJECTED.empty_table, kw_only=True)


@dataclass(frozen=True, slots=True)
class Corpus(ExampleTable):
    items: Items
    settings: Settings | None = None
    """How the faces were prepared, where there are any."""

    def items_of(self, examples: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.items.owners, examples))


def example_bounds(dataset: Dataset) -> Indices:
    """Example i has the rows of the index from bounds[i] up to bounds[i + 1]."""
    return np.append(run_starts(dataset.index["example"].to_numpy()), len(dataset))


def run_starts(values: NDArray[Any]) -> Indices:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))


def dataset_roster(dataset: Dataset) -> ExampleTable:
    examples = Examples.from_table(dataset.index.take(example_bounds(dataset)[:-1]), dataset.classes)
    stored = dataset.manifest
    return ExampleTable(
        dataset.url, stored.identity, stored.classes, stored.protocol, examples, rejected=dataset.rejected
    )


def dataset_corpus(dataset: Dataset, items: Items) -> Corpus:
    roster = dataset_roster(dataset)
    known = (roster.url, roster.identity, roster.classes, roster.protocol, roster.examples)
    return Corpus(*known, items, dataset.settings, rejected=roster.rejected)
