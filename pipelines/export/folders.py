"""Writes the export. The list of examples comes last, so a folder that has it is whole."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
import pyarrow.csv

from pipelines.export.openface import frame_table
from schemas import storage
from schemas.codec import FRAME_RECORD
from schemas.dataset import Dataset, open_dataset
from schemas.errors import InputError
from schemas.index import INDEX
from schemas.sample import Sample
from schemas.tables.spreadsheet import write_csv

_FRAMES_AT_ONCE = 2048
_COLUMNS = ("example", "source", "label", "fold", "split", "start", "end", "person")


def export_dataset(data: storage.Location, output: storage.Location) -> int:
    """Gives the number of faces written."""
    dataset, url = open_dataset(data), storage.absolute(output)
    if storage.list_files(url) or (storage.exists(url) and storage.stat(url)):
        raise InputError(f"{url} is not an empty folder. Give another --output, or delete that one first.")
    with storage.writing(storage.join(url, "frames.csv")) as path, path.open("wb") as file:
        for number, batch in enumerate(_batches(dataset)):
            storage.write_many(
                (storage.join(url, name), cv2.imencode(".png", face[..., ::-1])[1].tobytes())
                for sample, names in batch
                for name, face in zip(names, sample.faces, strict=True)
            )
            records = np.concatenate([sample.records for sample, _ in batch], dtype=FRAME_RECORD)
            rows = [(sample.example, sample.track, name) for sample, names in batch for name in names]
            options = pyarrow.csv.WriteOptions(
                include_header=number == 0, quoting_style="none", quoting_header="none"
            )
            pyarrow.csv.write_csv(frame_table(records, *zip(*rows, strict=True)), file, options)
    own = dataset.index.column_names[len(INDEX) :]
    people = ["subject", "subject_b"][: dataset.settings.selection.people]
    with storage.writing(storage.join(url, "examples.csv")) as path, path.open("wb") as file:
        write_csv(file, [*_COLUMNS, *people, "folder", "frames", *own], _examples(dataset, own))
    return dataset.manifest.counts.frames


def _batches(dataset: Dataset) -> Iterator[list[tuple[Sample, list[str]]]]:
    """Samples with the names of their images, which count from 1 for each person of an example."""
    batch, frames = [], 0
    for _, samples in itertools.groupby(dataset, lambda sample: (sample.example, sample.role)):
        numbers = itertools.count(1)
        for sample in samples:
            start = f"faces/{sample.example}/{f'{sample.role}_' if sample.role else ''}"
            batch.append((sample, [f"{start}{next(numbers):06d}.png" for _ in sample.records]))
            if (frames := frames + len(sample.records)) >= _FRAMES_AT_ONCE:
                yield batch
                batch, frames = [], 0
    if batch:
        yield batch


def _examples(dataset: Dataset, own: list[str]) -> Iterator[list[object]]:
    batches = dataset.index.select([*_COLUMNS, "subject", "frames", *own]).to_batches(_FRAMES_AT_ONCE)
    for example, group in itertools.groupby(
        (r for b in batches for r in b.to_pylist()), lambda row: row["example"]
    ):
        rows = list(group)
        people = [rows[0]["subject"], rows[-1]["subject"]][: dataset.settings.selection.people]
        frames = sum(row["frames"] for row in rows)
        yield [
            *(rows[0][name] for name in _COLUMNS),
            *people,
            f"faces/{example}",
            frames,
            *(rows[0][n] for n in own),
        ]
