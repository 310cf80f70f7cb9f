"""Synthetic data sets of striped pictures, written with no extraction. The stripes' angle is the class."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.codec import FRAME_RECORD, FrameRecords, encode_members
from schemas.geometry import Pixels, patch_centers
from schemas.index import INDEX, REJECTED
from schemas.manifest import MANIFEST, Counts, Manifest, StoredFile
from schemas.names import EMOTIONS
from schemas.sample import METADATA
from schemas.settings import Settings
from schemas.shard import END_OF_TAR, media_checksum, metadata_member, pack_members
from schemas.tables.spreadsheet import csv_bytes
from training.data.faces import FaceInputs

CLASSES = ("across", "down", "slanted")
FOLDS = 2


@dataclass(frozen=True, slots=True)
class Clip:
    """An example of one sample."""

    faces: Pixels
    records: FrameRecords
    row: Mapping[str, Any]
    """Its values in the index. It needs `fold`, and may have text for columns of the user's."""


def stripes_in(folder: Path, inputs: FaceInputs, size: int, count: int) -> str:
    """A data set of `count` examples for these inputs, written unless the folder has it already."""
    grey = inputs.profile in ("still", "classroom")
    settings = Settings(inputs.profile, size or 48, grey, lossless=inputs.profile in ("still", "micro"))
    url = folder / f"{inputs.profile}-{inputs.length}-{settings.size}-{count}"
    if not url.exists():
        write_dataset(str(url), settings, (striped_clip(n, inputs.length, settings) for n in range(count)))
    return str(url)


def striped_clip(number: int, frames: int, settings: Settings) -> Clip:
    random, size = np.random.default_rng(number), settings.size
    label, fold = number // FOLDS % len(CLASSES), number % FOLDS
    y, x = np.mgrid[:size, :size].astype(np.float32) * (24 / size)
    phases = (random.uniform(0, 6) + 0.2 * np.arange(frames, dtype=np.float32))[:, None, None]
    stripes = np.sin((y, x, x + y)[label] + phases)[..., None]
    background = random.integers(108, 148, (size, size, settings.channels), np.uint8)
    records = np.zeros(frames, FRAME_RECORD)
    records["frame_number"], records["timestamp"] = np.arange(frames), np.arange(frames) / 25
    records["landmarks"] = random.uniform(0.2, 0.8, (68, 2)) * size + random.normal(0, 0.3, (frames, 68, 2))
    records["patch_centers"] = patch_centers(records["landmarks"], size)
    records["transform"], records["box"] = np.eye(2, 3), (0, 0, size, size)
    records["pose"] = random.normal(0, 5, (frames, 3))
    for name in ("confidence", "detected", "sharpness", "trusted"):
        records[name] = 1
    row = {"label": CLASSES[label], "fold": fold, "subject": f"s{number % (2 * FOLDS)}"}
    return Clip((background + 80 * stripes).astype(np.uint8), records, row)


def write_dataset(url: str, settings: Settings, clips: Iterable[Clip]) -> str:
    """With a shard for each fold."""

    def store(path: str, data: bytes) -> StoredFile:
        storage.write(storage.join(url, path), data)
        return StoredFile(path, len(data), hashlib.sha256(data).hexdigest())

    packed = sorted((_packed(number, clip, settings) for number, clip in enumerate(clips)), key=_fold)
    rows: list[dict[str, Any]] = []
    shards = []
    for fold, samples in itertools.groupby(packed, _fold):
        path, tar = f"shards/fold-{fold}.tar", bytearray()
        for row, data in samples:
            rows.append(row | {"shard": path, "offset": len(tar), "size": len(data)})
            tar += data
        shards.append(store(path, bytes(tar + END_OF_TAR)))
    extras = [pa.field(name, pa.string()) for name in rows[0] if name not in INDEX.names]
    manifest = Manifest(
        settings,
        classes=tuple(sorted({row["label"] for row in rows} - {None})),
        protocol="folds" if len(shards) > 1 else "none",
        folds=len(shards),
        counts=Counts(len(rows), len(rows), len(rows), sum(row["frames"] for row in rows), 0),
        index=store(
            "index.parquet",
            _parquet(pa.Table.from_pylist(rows, pa.schema([*INDEX, *extras], INDEX.metadata))),
        ),
        rejected=store("rejected.parquet", _parquet(REJECTED.empty_table())),
        shards=tuple(shards),
    )
    store(MANIFEST, manifest.to_bytes())
    return url


def sequences_in(folder: Path, count: int) -> str:
    """A table for the interaction models, in which B mirrors A or stays neutral."""
    url, rows = str(folder / "sequences.csv"), []
    for number in range(count):
        first = np.random.default_rng(number).choice(EMOTIONS, 9).tolist()
        label, second = ("mirrors", first) if number % 2 else ("ignores", ["neutral"] * 9)
        rows.append((" ".join(first), " ".join(second), label, f"s{number // 2}"))
    storage.write(url, csv_bytes(("expressions_a", "expressions_b", "label", "subject"), rows))
    return url


def _packed(number: int, clip: Clip, settings: Settings) -> tuple[dict[str, Any], bytes]:
    name, members = f"{number:06d}", encode_members(clip.faces, clip.records, settings)
    checksum = media_checksum(members)
    row: dict[str, Any] = dict.fromkeys(("key", "example", "source", "media"), name)
    row |= {"track": 0, "window": 0, "frames": len(clip.records), "group": clip.row.get("subject") or name}
    row |= {"checksum": checksum, "content_hash": checksum, **clip.row}
    described = metadata_member({field: row.get(field) for field in METADATA})
    return row, pack_members(name, {"json": described} | members)


def _fold(sample: tuple[dict[str, Any], bytes]) -> int:
    return int(sample[0]["fold"])


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return bytes(sink.getvalue())
