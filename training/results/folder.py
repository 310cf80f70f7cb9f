"""A run's files. Each fold writes only into its own folder, so folds may run as separate jobs."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from schemas import storage
from schemas.errors import DamagedDataError, InputError
from training.config.overlap import Overlap
from training.results.records import Epoch, FoldRecord, Predictions, RunRecord, json_bytes, require_version

SPLIT, FINAL = "split", "final"
"""The names of the folds that have no number: an official split, and the model of all the data."""
RECORD, RESULTS, PREDICTIONS, WEIGHTS = "run.json", "results.json", "predictions.csv", "model.safetensors"
PAGE, CONFUSION = "report.html", "confusion.csv"
_FOLD, _FOLD_PREDICTIONS, _ATTENTION = "part.json", "predictions.parquet", "attention.npz"


class RunFolder:
    def __init__(self, url: storage.Location) -> None:
        self.url = storage.absolute(url)

    def file(self, *names: str) -> str:
        return storage.join(self.url, *names)

    def weights(self, fold: str) -> str:
        return self.file(fold, WEIGHTS)

    def checkpoint(self, fold: str) -> str:
        return self.file(fold, "checkpoint.safetensors")

    def record(self) -> RunRecord:
        try:
            data = storage.read(self.file(RECORD))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(f"{self.url} has no {RECORD}. Give the --output of a training run.") from error
        with damage_reported(self.file(RECORD), "Use another folder."):
            stored = json.loads(data)
            require_version(stored["format_version"], self.url)
            return RunRecord(**stored)

    def check(self, record: RunRecord, defaults: Mapping[str, Any]) -> None:
        """Refuse a folder that holds another run, or files that this one would overwrite.

        `defaults` stand in for the settings that were added after the folder's record was written.
        """
        if not storage.exists(self.file(RECORD)):
            # Without its record, a model in a fold's folder would be taken for this run's own.
            models = (f"{fold}/{WEIGHTS}" for fold in (FINAL, *record.parts))
            names = (RESULTS, PREDICTIONS, CONFUSION, PAGE, "dataset.json", *models)
            taken = next((name for name in names if storage.exists(self.file(name))), None)
            if not taken:
                return
            # The record comes first, so it is there by now if another job of this run wrote that file.
            if not storage.exists(self.file(RECORD)):
                raise InputError(f"{self.url} holds {taken}, and is not a run's. Give another --output.")
        earlier, now = dict(defaults) | self.record().fixed(), record.fixed()
        changed = [name for name in now if earlier.get(name) != now[name]]
        if changed:
            shown = changed[:1] if changed[0] in ("the model", "--target") else changed
            shown = ["the model"] if "the model" in changed else shown
            words = (f"{name} (was {earlier.get(name)})" if name in record.recipe else name for name in shown)
            raise InputError(
                f"{self.url} holds a run that differs in {', '.join(words)}. "
                "Give another --output, or delete that folder to start again."
            )

    def claim(self, record: RunRecord, defaults: Mapping[str, Any]) -> None:
        try:
            storage.create(self.file(RECORD), json_bytes(record))
        except FileExistsError:
            self.check(record, defaults)
        except OSError:
            if self._is_empty(RECORD):  # A full disk leaves it so, and it would block the next try.
                storage.remove(self.file(RECORD))
            raise

    def _is_empty(self, name: str) -> bool:
        return storage.exists(self.file(name)) and not storage.read(self.file(name))

    def is_finished(self, fold: str) -> bool:
        return storage.exists(self.file(fold, _FOLD))

    def finished(self) -> list[FoldRecord]:
        """The finished folds that have a test set."""
        return [self.fold(name) for name in self.record().parts if self.is_finished(name)]

    def fold(self, name: str) -> FoldRecord:
        with self._reading(name, _FOLD) as data:
            stored = json.loads(data)
            history = [Epoch(**epoch) for epoch in stored["history"]]
            overlap = stored.get("overlap") and Overlap(**stored["overlap"])
            return FoldRecord(**stored | {"history": history, "overlap": overlap})

    def finish(self, fold: FoldRecord) -> None:
        storage.write(self.file(fold.name, _FOLD), json_bytes(fold))

    def predictions(self, fold: str) -> Predictions:
        with self._reading(fold, _FOLD_PREDICTIONS) as data:
            table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
            unknown = {item.name: [None] * table.num_rows for item in fields(Predictions)}
            arrays = {
                name: np.stack(table[name].to_numpy()) for name in ("labels", "copied", "probabilities")
            }
            return Predictions(**unknown | table.drop_columns(list(arrays)).to_pydict() | arrays)

    def write_predictions(self, fold: str, predictions: Predictions) -> None:
        table = pa.table({item.name: list(getattr(predictions, item.name)) for item in fields(predictions)})
        with storage.writing(self.file(fold, _FOLD_PREDICTIONS)) as path:
            pq.write_table(table, path)

    def attention(self, fold: str) -> dict[str, NDArray[Any]]:
        """For some test `examples`, what the model attended to in the first item of each: any of
        `patches` (N, 24), `map` (N, h, w) and `frames` (N, T). Empty for a model without attention."""
        if not storage.exists(self.file(fold, _ATTENTION)):
            return {}
        with self._reading(fold, _ATTENTION) as data:
            return dict(np.load(io.BytesIO(data), allow_pickle=False))

    def write_attention(self, fold: str, arrays: dict[str, NDArray[Any]]) -> None:
        with storage.writing(self.file(fold, _ATTENTION)) as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    @contextmanager
    def _reading(self, fold: str, name: str) -> Iterator[bytes]:
        remedy = (
            f"Delete {self.file(fold, _FOLD)} and run the training command again, which keeps the weights."
        )
        try:
            data = storage.read(self.file(fold, name))
        except FileNotFoundError as error:
            raise DamagedDataError(f"{self.file(fold, name)} is missing. {remedy}") from error
        with damage_reported(self.file(fold, name), remedy):
            yield data


@contextmanager
def damage_reported(url: str, remedy: str) -> Iterator[None]:
    """Wrap the parsing of a file's bytes. Arrow raises OSError for bad ones."""
    try:
        yield
    except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise DamagedDataError(f"{url} is damaged, or isn't ours. {remedy}") from error


def find_weights(url: str) -> str:
    """The weights file that a file, a fold's folder or a run's folder stands for."""
    if not storage.exists(url):
        raise InputError(
            f"There is no model at {url}. Give the --output of a training run, or its {WEIGHTS}."
        )
    if storage.stat(url) is not None:
        return url
    folder = RunFolder(url)
    if storage.exists(folder.file(WEIGHTS)):
        return folder.file(WEIGHTS)
    for fold in (FINAL, *folder.record().parts):
        if storage.exists(folder.weights(fold)):
            return folder.weights(fold)
    raise InputError(f"{url} has no finished model yet. Run its training command again.")
