"""A worker's side of the pack job: one bundle to one shard."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pipelines.jobs.files import dumps
from pipelines.jobs.running import RunningBundle, running
from schemas import storage
from schemas.manifest import StoredFile
from schemas.shard import END_OF_TAR, metadata_member, pack_members, unpack_members

_READS_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Packed:
    file: StoredFile
    sizes: list[int]
    """Of its samples, in order."""


def pack_bundle(url: str, key: bytes) -> None:
    with running(url, key) as run:
        _pack(run)


def _pack(run: RunningBundle) -> None:
    """Copies encoded bytes into one shard, checking them on the way."""
    output, (*_, path, samples) = run.output, json.loads(run.data)

    def repack(sample: list[Any]) -> bytes:
        fields, file, offset, size, checksum = sample
        source = storage.join(output, file)
        members = unpack_members(storage.read(source, offset, offset + size), checksum, source)
        members.pop("json", None)
        return pack_members(fields["key"], {"json": metadata_member(fields), **members})

    digest, sizes = hashlib.sha256(), []
    with (
        ThreadPoolExecutor(_READS_AT_ONCE) as pool,
        storage.writing(storage.join(output, path)) as staged,
        staged.open("wb") as shard,
    ):
        fetch: Any = map if storage.is_local(output) else pool.map
        for start in range(0, len(samples), 4 * _READS_AT_ONCE):
            for data in fetch(repack, samples[start : start + 4 * _READS_AT_ONCE]):
                shard.write(data)
                digest.update(data)
                sizes.append(len(data))
        shard.write(END_OF_TAR)
        digest.update(END_OF_TAR)
        run.check()
    file = StoredFile(path, sum(sizes) + len(END_OF_TAR), digest.hexdigest())
    storage.write(run.url.removesuffix("bundle") + "packed", dumps(Packed(file, sizes)))
