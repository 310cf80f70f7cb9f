"""A sample as the page shows it, and which samples fill the contact sheets."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipelines.report.counts import UNLABELLED, part_name
from schemas.dataset import Dataset
from schemas.pages.pictures import Picture, key_frame, picture
from schemas.sample import Sample


@dataclass(frozen=True, slots=True)
class Card:
    example: str
    source: str
    subject: str | None
    label: str
    part: str
    place: str
    """Where to look in the source; empty for an image."""
    pictures: tuple[Picture, ...]


def read_card(dataset: Dataset, row: int, pictures: int = 1) -> Card:
    """The sample at a row of the index, with no picture, its middle frame, or up to three frames."""
    (sample,) = dataset.read([row])
    times = sample.timestamps
    places = [f"track {sample.track}"] if sample.settings.selection.every_face else []
    if times[-1]:
        places.append(f"{times[0]:.1f}–{times[-1]:.1f} s")
    return Card(
        sample.example,
        sample.source,
        sample.subject,
        sample.label or UNLABELLED,
        part_name(sample.fold, sample.split),
        ", ".join(places),
        tuple(picture(sample, frame) for frame in _telling_frames(sample, pictures)),
    )


def sheet_rows(index: pa.Table, classes: list[str], each: int) -> dict[str, list[int]]:
    """A row of the index for some examples of each class, with no subject twice until all have had a turn."""
    columns = index.select(["example", "label", "subject"]).to_pydict()
    found: dict[str, dict[str | None, list[int]]] = {name: defaultdict(list) for name in classes}
    # The index is ordered by fold, and a sheet should draw on all of them.
    shuffled = np.random.default_rng(0).permutation(index.num_rows).tolist()
    for row in {columns["example"][row]: row for row in shuffled}.values():
        if (subjects := found.get(columns["label"][row] or UNLABELLED)) is not None:
            subjects[columns["subject"][row]].append(row)
    sheets = {}
    for name, subjects in found.items():
        turns = itertools.chain.from_iterable(itertools.zip_longest(*subjects.values()))
        sheets[name] = list(itertools.islice((row for row in turns if row is not None), each))
    return sheets


def _telling_frames(sample: Sample, count: int) -> list[int]:
    last = len(sample.records) - 1
    if count < 2 or not last:
        return [key_frame(sample)][:count]
    moves = np.abs(np.diff(sample.boxes, axis=0)).sum(axis=1)
    # The first and last frames show a track that changed person, and the one between is the least sure.
    doubt = 1 - np.nan_to_num(sample.records["confidence"]) + ~sample.detected
    doubt[1:] += moves / (4 * np.ptp(sample.boxes[0, ::2]))
    return sorted({0, 1 + int(doubt[1 : max(last, 2)].argmax()), last})
