"""The index and the manifest of a finished build, and the removal of what they supersede."""

import hashlib
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.driver.plan import Plan
from pipelines.driver.previous import IndexRow
from pipelines.driver.sharding import Shard
from pipelines.extraction.sample_info import SampleInfo
from pipelines.jobs import files
from pipelines.jobs.pack import Packed
from schemas import storage
from schemas.index import INDEX, REJECTED, with_user_column
from schemas.manifest import Counts, Manifest, StoredFile
from schemas.sample import METADATA

_DIGEST = "[0-9a-f]{32}"
_OURS = re.compile(
    rf"({files.FOLDER}/(ticks/)?{files.OURS.pattern}|shards/(fold\d+|train|validation|test)-{_DIGEST}\.tar"
    rf"|(index|rejected)-{_DIGEST}\.parquet|tracks/{_DIGEST}-\d+\.jpg)(\.[0-9a-f]{{8}}\.tmp)?"
    r"|(dataset\.json|tracks\.csv)\.[0-9a-f]{8}\.tmp"
)


def write_tables(
    output: str,
    plan: Plan,
    shards: Sequence[Shard],
    packed: Mapping[str, Packed],
    rejected: Sequence[IndexRow],
) -> Manifest:
    """The manifest is returned unwritten."""
    examples = [example for shard in shards for example in shard.examples]
    index = _index(shards, packed)
    counts = Counts(
        sources=len(plan.rows),
        samples=index.num_rows,
        examples=len(examples),
        frames=sum(stored.info.frames for example in examples for _, stored in example.samples),
        rejected=len(rejected),
    )
    return Manifest(
        settings=plan.settings,
        classes=tuple(
            sorted({label for example in examples if (label := example.row.source.label) is not None})
        ),
        protocol=plan.protocol,
        folds=plan.folds,
        counts=counts,
        index=_write_table(output, "index", index),
        rejected=_write_table(output, "rejected", pa.Table.from_pylist(rejected, REJECTED)),
        shards=tuple(packed[shard.path].file for shard in shards),
        excluded=tuple(sorted(plan.exclusions.names)),
        prefixes=plan.prefixes,
    )


def remove_superseded(output: str, kept: set[str]) -> None:
    """Only files with the names that builds give are ever removed."""
    paths = [entry.path for entry in storage.list_files(output)]
    urls = [storage.join(output, path) for path in paths if path not in kept and _OURS.fullmatch(path)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(storage.remove, urls))
    if storage.is_local(output):
        for folder in (f"{files.FOLDER}/ticks", files.FOLDER):
            with suppress(OSError):
                os.rmdir(storage.join(output, folder))


def _index(shards: Sequence[Shard], packed: Mapping[str, Packed]) -> pa.Table:
    samples = [
        (shard.path, example.row, metadata, stored.info)
        for shard in shards
        for example in shard.examples
        for metadata, stored in example.samples
    ]
    sizes = [packed[shard.path].sizes for shard in shards]
    columns: dict[str, list[Any]] = {
        "shard": [path for path, *_ in samples],
        "size": [size for own in sizes for size in own],
        "offset": [offset for own in sizes for offset in itertools.accumulate(own[:-1], initial=0)],
    }
    columns |= {name: [getattr(row, name) for _, row, _, _ in samples] for name in ("group", "work", "media")}
    columns |= {f.name: [getattr(info, f.name) for _, _, _, info in samples] for f in fields(SampleInfo)}
    columns |= {name: [metadata[name] for _, _, metadata, _ in samples] for name in METADATA}
    columns["person"] = [None] * len(samples)
    table = pa.Table.from_pydict(columns, INDEX)
    for header in sorted({header for _, row, _, _ in samples for header in row.source.extras}):
        values = pa.array([row.source.extras.get(header) for _, row, _, _ in samples], pa.string())
        table = with_user_column(table, header, values)
    return table


def _write_table(output: str, name: str, table: pa.Table) -> StoredFile:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    data = sink.getvalue().to_pybytes()
    digest = hashlib.sha256(data).hexdigest()
    file = StoredFile(f"{name}-{digest[:32]}.parquet", len(data), digest)
    storage.write(storage.join(output, file.path), data)
    return file
