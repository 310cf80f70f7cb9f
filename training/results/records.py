"""What a run stores about itself, its folds and its epochs. A new field needs a default."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InputError
from training.config.overlap import Overlap
from training.config.targets import Kind, Targets

FORMAT_VERSION = 2
"""Of run folders and of weights files."""


@dataclass(frozen=True, slots=True)
class RunRecord:
    model: str
    data: str
    data_identity: str
    classes: list[str]
    """Those that are scored, or the target columns."""
    protocol: str
    """The data set's, or "transfer" where the test is on another one."""
    parts: list[str]
    """The names of the folds that a complete result needs."""
    listed: int
    """The labelled examples that the protocol would score, with those that were rejected."""
    recipe_name: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    """Every setting, the seed among them."""
    as_published: bool = False
    test_data: str | None = None
    test_identity: str | None = None
    checkpoint: str | None = None
    """The SHA-256 of the model's file, where the run only scores one."""
    paper: dict[str, float] = field(default_factory=dict)
    """The published accuracy, by data set."""
    notes: list[str] = field(default_factory=list)
    kind: Kind = "classes"
    format_version: int = FORMAT_VERSION

    @property
    def targets(self) -> Targets:
        return Targets(self.kind, tuple(self.classes))

    def fixed(self) -> dict[str, Any]:
        """What all the folds in one folder must share."""
        return self.recipe | {
            "the model": self.model,
            "--target": None if self.kind == "classes" else self.targets,
            "the data set": self.data_identity,
            "the test set": self.test_identity,
            "--checkpoint": self.checkpoint,
            "--as-published": self.as_published,
        }


@dataclass(frozen=True, slots=True)
class Epoch:
    epoch: int
    """From 1."""
    loss: float
    accuracy: float | None
    """On the augmented training items. Numbers have none."""
    learning_rate: float
    seconds: float
    validation_accuracy: float | None = None
    validation_f1: float | None = None
    validation_ccc: float | None = None

    @property
    def validation(self) -> dict[str, float]:
        """The targets' main measure on the validation set, by its name. Empty without such a set."""
        scores = {"accuracy": self.validation_accuracy, "f1": self.validation_f1, "ccc": self.validation_ccc}
        return {name: value for name, value in scores.items() if value is not None}


@dataclass(frozen=True, slots=True)
class FoldRecord:
    """Written last, so it marks the fold as finished."""

    name: str
    fold: int | None
    trained_on: int
    copies_left_out: int
    subject_independent: bool
    history: list[Epoch] = field(default_factory=list)
    device: str = ""
    overlap: Overlap | None = None
    """None in format 1."""


@dataclass(frozen=True, slots=True)
class Predictions:
    """Columns, with one row for each test example."""

    examples: list[str]
    subjects: list[str | None]
    groups: list[str]
    labels: NDArray[Any]
    """Positions among the classes, or (N, columns) true values with NaN where one is missing."""
    copied: NDArray[np.bool_]
    """Whether the training set held a copy."""
    probabilities: NDArray[np.float32]
    """The model's outputs, which for numeric targets are the numbers."""
    sources: list[str | None]
    """None in format 1, as are the range's `starts` and `ends`, in seconds."""
    starts: list[float | None]
    ends: list[float | None]

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        columns: dict[str, Any] = {}
        for name in (item.name for item in fields(cls)):
            each = [getattr(table, name) for table in tables]
            is_list = isinstance(each[0], list)
            columns[name] = [value for own in each for value in own] if is_list else np.concatenate(each)
        return cls(**columns)

    @property
    def units(self) -> NDArray[np.int64]:
        """What a bootstrap draws, numbered from 0: an example's subject, or else its group."""
        people = [subject or group for subject, group in zip(self.subjects, self.groups, strict=True)]
        return np.unique(np.array(people, object), return_inverse=True)[1]


def json_bytes(record: Any) -> bytes:
    """JSON has no NaN, so a field that holds one is left out."""

    def defined(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in pairs if not (isinstance(value, float) and math.isnan(value))}

    return json.dumps(asdict(record, dict_factory=defined), indent=1).encode()


def require_version(version: int, url: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{url} has format version {version}, and this faceshards reads up to {FORMAT_VERSION}. "
            "Upgrade faceshards."
        )
