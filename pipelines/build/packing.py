"""Which examples share a shard, and a worker's side of the pack job."""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pipelines import naming
from pipelines.build.assembly import Example
from pipelines.build.earlier import Earlier
from pipelines.build.work import FOLDER, dumps, work_url
from schemas import storage
from schemas.manifest import StoredFile
from schemas.settings import Settings
from schemas.shard import END_OF_TAR, metadata_member, pack_members, unpack_members

SHARD_BYTES = 128 << 20
_SAMPLE_BYTES = 5000
_READS_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    """From what it holds, so an unchanged shard is recognised and a stored one never changes."""
    path: str
    examples: Sequence[Example]


@dataclass(frozen=True, slots=True)
class Packed:
    file: StoredFile
    sizes: list[int]
    """Of its samples, in order."""


def plan_shards(examples: Sequence[Example], settings: Settings) -> list[Shard]:
    parts: dict[str, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda example: example.name):
        parts[example.row.split or f"fold{example.row.fold}"].append(example)
    # An estimate, since the true size of a reused sample depends on its last label.
    pixel_bytes = (1 if settings.lossless else 0.08) + 0.7 * settings.store_patches
    frame_bytes = settings.size**2 * settings.channels * pixel_bytes + 800
    shards = []
    for part in sorted(parts):
        for group in _halve(parts[part], frame_bytes, 0):
            content = [
                (fields, stored.piece.checksum) for example in group for fields, stored in example.samples
            ]
            name = naming.digest(content)
            shards.append(Shard(name, f"shards/{part}-{name}.tar", group))
    return shards


def _halve(examples: list[Example], frame_bytes: float, bit: int) -> Iterator[list[Example]]:
    """By the bits of the hashed names, so that a new example changes its own shard and no other."""
    size = sum(
        _SAMPLE_BYTES + frame_bytes * s.piece.frames for example in examples for _, s in example.samples
    )
    if size <= SHARD_BYTES or len(examples) == 1:
        yield examples
        return
    for _, half in itertools.groupby(
        examples, lambda example: int(example.name[bit // 4], 16) >> (3 - bit % 4) & 1
    ):
        yield from _halve(list(half), frame_bytes, bit + 1)


def packed_earlier(earlier: Earlier, sizes: dict[str, int]) -> dict[str, Packed]:
    """The last build's shards that are still whole, by path."""
    files = earlier.manifest.shards if earlier.manifest and earlier.index else ()
    packed = {file.path: Packed(file, []) for file in files if sizes.get(file.path) == file.size}
    for row in earlier.index:
        if row["shard"] in packed:
            packed[row["shard"]].sizes.append(row["size"])
    return packed


def read_packed(output: str, sizes: dict[str, int]) -> dict[str, Packed]:
    """The shards that workers have written since the last commit, by path."""
    names = [entry.path for entry in storage.list_files(storage.join(output, FOLDER))]
    receipts = (
        json.loads(storage.read(work_url(output, name))) for name in names if name.endswith(".packed")
    )
    shards = (Packed(StoredFile(*file), sample_sizes) for file, sample_sizes in receipts)
    return {shard.file.path: shard for shard in shards if sizes.get(shard.file.path) == shard.file.size}


def write_order(output: str, shard: Shard) -> str:
    samples = [
        (fields, stored.file, stored.offset, stored.size, stored.piece.checksum)
        for example in shard.examples
        for fields, stored in example.samples
    ]
    url = work_url(output, f"{shard.name}.order")
    storage.write(url, dumps([output, shard.path, samples]))
    return url


def pack_order(url: str) -> None:
    """Copies encoded bytes into one shard, checking them on the way."""
    output, path, samples = json.loads(storage.read(url))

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
    file = StoredFile(path, sum(sizes) + len(END_OF_TAR), digest.hexdigest())
    storage.write(url.removesuffix("order") + "packed", dumps(Packed(file, sizes)))
