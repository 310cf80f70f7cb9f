"""A run's files. Each part writes only into its own folder, so parts may run as separate jobs."""

import io
import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from schemas import storage
from schemas.errors import DamagedDataError, InputError

FORMAT_VERSION = 1
SPLIT, FINAL = "split", "final"
"""The names of the parts that are not folds."""
RECORD, RESULTS, PREDICTIONS, WEIGHTS = "run.json", "results.json", "predictions.csv", "model.safetensors"
_PART, _PART_PREDICTIONS, _ATTENTION = "part.json", "predictions.parquet", "attention.npz"


@dataclass(frozen=True, slots=True)
class RunRecord:
    model: str
    data: str
    data_identity: str
    classes: list[str]
    """Those that are scored."""
    protocol: str
    """The data set's, or "transfer" where the test is on another one."""
    parts: list[str]
    """All that a complete result needs."""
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
    format_version: int = FORMAT_VERSION

    def fixed(self) -> dict[str, Any]:
        """What all the work in one folder must share."""
        return self.recipe | {
            "the model": self.model,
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
    accuracy: float
    """On the augmented training items."""
    learning_rate: float
    seconds: float
    validation_accuracy: float | None = None


@dataclass(frozen=True, slots=True)
class PartRecord:
    """Written last, so it marks the part as finished."""

    name: str
    fold: int | None
    trained_on: int
    copies_left_out: int
    subject_independent: bool
    history: list[Epoch] = field(default_factory=list)
    device: str = ""


@dataclass(frozen=True, slots=True)
class Predictions:
    """Columns, with a row a test example."""

    examples: list[str]
    subjects: list[str | None]
    groups: list[str]
    labels: NDArray[np.int64]
    copied: NDArray[np.bool_]
    """Whether the training set held a copy."""
    probabilities: NDArray[np.float32]


class RunFolder:
    def __init__(self, url: storage.Location) -> None:
        self.url = storage.absolute(url)

    def file(self, *names: str) -> str:
        return storage.join(self.url, *names)

    def weights(self, part: str) -> str:
        return self.file(part, WEIGHTS)

    def checkpoint(self, part: str) -> str:
        return self.file(part, "checkpoint.safetensors")

    def record(self) -> RunRecord:
        try:
            stored = json.loads(storage.read(self.file(RECORD)))
            require_version(stored["format_version"], self.url)
            return RunRecord(**stored)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(f"{self.url} has no {RECORD}. Give the --output of a training run.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedDataError(
                f"{self.file(RECORD)} is damaged, or isn't ours. Use another folder."
            ) from error

    def check(self, record: RunRecord) -> None:
        """Refuse a folder that holds another run's work."""
        if not storage.exists(self.file(RECORD)):
            # The record comes first, so it is there by now if another job of this run wrote the results.
            taken = any(storage.exists(self.file(name)) for name in (RESULTS, PREDICTIONS, "dataset.json"))
            if taken and not storage.exists(self.file(RECORD)):
                raise InputError(f"{self.url} holds files that are not a run's. Give another --output.")
            return
        earlier, now = self.record().fixed(), record.fixed()
        changed = [name for name in now if earlier.get(name) != now[name]]
        if changed:
            shown = ["the model"] if "the model" in changed else changed
            words = (f"{name} (was {earlier.get(name)})" if name in record.recipe else name for name in shown)
            raise InputError(
                f"{self.url} holds a run that differs in {', '.join(words)}. "
                "Give another --output, or delete that folder to start again."
            )

    def claim(self, record: RunRecord) -> None:
        try:
            storage.create(self.file(RECORD), json_bytes(record))
        except FileExistsError:
            self.check(record)

    def is_finished(self, part: str) -> bool:
        return storage.exists(self.file(part, _PART))

    def finished(self) -> list[PartRecord]:
        """The finished parts that have a test set."""
        return [self.part(name) for name in self.record().parts if self.is_finished(name)]

    def part(self, name: str) -> PartRecord:
        stored = json.loads(storage.read(self.file(name, _PART)))
        return PartRecord(**stored | {"history": [Epoch(**epoch) for epoch in stored["history"]]})

    def finish(self, part: PartRecord) -> None:
        storage.write(self.file(part.name, _PART), json_bytes(part))

    def predictions(self, part: str) -> Predictions:
        table = pq.ParquetFile(pa.BufferReader(storage.read(self.file(part, _PART_PREDICTIONS)))).read()
        return Predictions(
            examples=table["examples"].to_pylist(),
            subjects=table["subjects"].to_pylist(),
            groups=table["groups"].to_pylist(),
            labels=table["labels"].to_numpy(),
            copied=table["copied"].to_numpy(),
            probabilities=np.stack(table["probabilities"].to_numpy()),
        )

    def write_predictions(self, part: str, predictions: Predictions) -> None:
        table = pa.table(asdict(predictions) | {"probabilities": list(predictions.probabilities)})
        with storage.writing(self.file(part, _PART_PREDICTIONS)) as path:
            pq.write_table(table, path)

    def attention(self, part: str) -> dict[str, NDArray[Any]]:
        """For some test `examples`, what the model attended to in the first item of each: any of
        `patches` (N, 24), `map` (N, h, w) and `frames` (N, T). Empty for a model without attention."""
        if not storage.exists(self.file(part, _ATTENTION)):
            return {}
        return dict(np.load(io.BytesIO(storage.read(self.file(part, _ATTENTION))), allow_pickle=False))

    def write_attention(self, part: str, arrays: dict[str, NDArray[Any]]) -> None:
        with storage.writing(self.file(part, _ATTENTION)) as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


def find_weights(url: str) -> str:
    """The weights file that a file, a part's folder or a run's folder stands for."""
    if not storage.exists(url):
        raise InputError(
            f"There is no model at {url}. Give the --output of a training run, or its {WEIGHTS}."
        )
    if storage.stat(url) is not None:
        return url
    folder = RunFolder(url)
    if storage.exists(folder.file(WEIGHTS)):
        return folder.file(WEIGHTS)
    for part in (FINAL, *folder.record().parts):
        if storage.exists(folder.weights(part)):
            return folder.weights(part)
    raise InputError(f"{url} has no finished model yet. Run its training command again.")


def json_bytes(record: Any) -> bytes:
    return json.dumps(asdict(record), indent=1).encode()


def require_version(version: int, url: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{url} has format version {version}, and this faceshards reads up to {FORMAT_VERSION}. "
            "Upgrade faceshards."
        )
