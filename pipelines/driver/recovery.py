"""Enough of a lost index, read from the shards, to keep the folds, the track numbers and the guards."""

import hashlib
import io
import itertools
import json
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from pipelines.driver.columns import table_of
from schemas import storage
from schemas.errors import DamagedDataError
from schemas.index import INDEX
from schemas.manifest import Manifest, StoredFile
from schemas.shard import media_checksum


def index_from_shards(output: str, manifest: Manifest, allow_drop: bool) -> pa.Table:
    """It has no cache keys, so every source is extracted again."""
    samples = (sample for shard in manifest.shards for sample in _samples(output, shard, allow_drop))
    return table_of(([sample.get(name) for name in INDEX.names] for sample in samples), INDEX)


def _samples(output: str, shard: StoredFile, allow_drop: bool) -> Iterator[dict[str, Any]]:
    url, data = storage.join(output, shard.path), b""
    with suppress(FileNotFoundError):
        data = storage.read(url)
    if hashlib.sha256(data).hexdigest() != shard.sha256:
        if allow_drop:
            return
        raise DamagedDataError(
            f"The index of {output} is lost and so is {shard.path}, so the build can't tell which samples "
            "it would drop or move to another fold. Restore either file, or pass --allow-drop."
        )
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for _, group in itertools.groupby(tar, lambda header: header.name.partition(".")[0]):
            headers = list(group)
            members = {
                one.name.partition(".")[2]: data[one.offset_data : one.offset_data + one.size]
                for one in headers
            }
            start, end = headers[0].offset, headers[-1].offset_data + headers[-1].size
            place = {"shard": shard.path, "offset": start, "size": end - start}
            yield json.loads(members["json"]) | place | {"checksum": media_checksum(members)}
