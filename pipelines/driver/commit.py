"""The index and the manifest of a finished build, and the removal of what they supersede."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipelines.driver.columns import give_back_memory
from pipelines.driver.previous import OUR_SHARD
from pipelines.driver.sharding import Shard
from pipelines.jobs import files
from pipelines.jobs.pack import Packed
from schemas import storage
from schemas.manifest import Counts, StoredFile

_DIGEST = "[0-9a-f]{32}"
_OURS = re.compile(
    rf"({files.FOLDER}/(ticks/)?{files.OURS.pattern}|{OUR_SHARD.pattern}"
    rf"|(index|rejected)-{_DIGEST}\.parquet|tracks/{_DIGEST}-\d+\.jpg)(\.[0-9a-f]{{8}}\.tmp)?"
    r"|(dataset(\.backup)?\.json|tracks\.csv)\.[0-9a-f]{8}\.tmp"
)


def as_packed(index: pa.Table, shards: Sequence[Shard], packed: Mapping[str, Packed]) -> pa.Table:
    """The index with each sample's place in its shard."""
    sizes = [np.array(packed[shard.path].sizes, np.int64) for shard in shards]
    own_shard = np.repeat(np.arange(len(shards)), [shard.count for shard in shards])
    columns = {
        "shard": pa.array([shard.path for shard in shards], pa.string()).take(own_shard),
        "offset": pa.array(np.concatenate([np.cumsum(own) - own for own in sizes])),
        "size": pa.array(np.concatenate(sizes)),
    }
    for name, values in columns.items():
        index = index.set_column(index.column_names.index(name), name, values)
    return index


def count(index: pa.Table, rejected: pa.Table, sources: int) -> Counts:
    examples, frames = pc.count_distinct(index["example"]).as_py(), pc.sum(index["frames"]).as_py()
    return Counts(sources, index.num_rows, examples, frames, rejected.num_rows)


def write_table(output: str, name: str, table: pa.Table) -> StoredFile:
    give_back_memory()
    with storage.scratch_folder() as folder:
        pq.write_table(table, local := folder / name, row_group_size=50_000, compression="zstd")
        with local.open("rb") as written:
            digest = hashlib.file_digest(written, "sha256").hexdigest()
        file = StoredFile(f"{name}-{digest[:32]}.parquet", local.stat().st_size, digest)
        with storage.writing(storage.join(output, file.path)) as path:
            shutil.copyfile(local, path)
    return file


def remove_superseded(output: str, kept: set[str]) -> None:
    """Only files with the names that builds give are ever removed."""
    paths = [entry.path for entry in storage.list_files(output)]
    storage.remove_many(
        storage.join(output, path) for path in paths if path not in kept and _OURS.fullmatch(path)
    )
    if storage.is_local(output):
        for folder in (f"{files.FOLDER}/ticks", files.FOLDER):
            with suppress(OSError):
                os.rmdir(storage.join(output, folder))
