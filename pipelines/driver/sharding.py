"""Which samples share a shard, and which shards are written already."""

import bisect
import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines import naming
from pipelines.driver.columns import Positions
from pipelines.driver.previous import PreviousBuild
from pipelines.jobs.files import FOLDER, dumps, work_url
from pipelines.jobs.pack import Packed
from schemas import storage
from schemas.groups import encode, numbers
from schemas.sample import METADATA
from schemas.settings import Settings

SHARD_BYTES = 128 << 20
_SAMPLE_BYTES = 5000


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    """From what it holds, so an unchanged shard is recognised and a stored one never changes."""
    path: str
    start: int
    """Its first row of the index, and `count` rows follow."""
    count: int


def shard_order(parts: pa.Array, examples: pa.ChunkedArray) -> Positions:
    """By fold or split, then by example. An example's samples keep their order."""
    table = pa.table([parts, examples], ["part", "example"])
    return numbers(pc.sort_indices(table, [("part", "ascending"), ("example", "ascending")]))


def part_names(folds: pa.Array, splits: pa.Array) -> pa.Array:
    return pc.coalesce(splits, pc.binary_join_element_wise("fold", folds.cast(pa.string()), ""))


def plan_shards(index: pa.Table, settings: Settings) -> Iterator[Shard]:
    """The index is in `shard_order`."""
    # An estimate, since the true size of a reused sample depends on its last label.
    pixel_bytes = (1 if settings.lossless else 0.08) + 0.7 * settings.store_patches
    frame_bytes = settings.size**2 * settings.channels * pixel_bytes + 800
    before = np.append(0, np.cumsum(_SAMPLE_BYTES + frame_bytes * numbers(index["frames"])))
    examples = index["example"]

    def halves(start: int, end: int, bit: int) -> Iterator[tuple[int, int]]:
        """By the bits of the hashed names, so that a new example changes its own shard and no other."""
        if start < end and (
            before[end] - before[start] <= SHARD_BYTES or examples[start] == examples[end - 1]
        ):
            yield start, end
        elif start < end:
            middle = bisect.bisect(examples, 0, start, end, key=lambda name: _bit(name.as_py(), bit))
            yield from itertools.chain(halves(start, middle, bit + 1), halves(middle, end, bit + 1))

    codes, parts = encode(part_names(index["fold"], index["split"]))
    for code, part in enumerate(parts.to_pylist()):
        first, after = codes.searchsorted([code, code + 1]).tolist()
        for start, end in halves(first, after, 0):
            name = naming.digest(index.select([*METADATA, "checksum"])[start:end].to_pydict())
            yield Shard(name, f"shards/{part}-{name}.tar", start, end - start)


def _bit(name: str, bit: int) -> int:
    return int(name[bit // 4], 16) >> (3 - bit % 4) & 1


def packed_earlier(previous: PreviousBuild, sizes: dict[str, int]) -> dict[str, Packed]:
    """The last build's shards that are still whole, by path."""
    files = {file.path: file for file in previous.manifest.shards} if previous.manifest else {}
    own = previous.index.group_by("shard", use_threads=False).aggregate([("size", "list")])
    return {
        path: Packed(files[path], own["size_list"][place].as_py())
        for place, path in enumerate(own["shard"].to_pylist())
        if path in files and sizes.get(path) == files[path].size and previous.index["work"].null_count == 0
    }


def read_packed(output: str, sizes: dict[str, int]) -> dict[str, Packed]:
    """The shards that workers have written since the last commit, by path."""
    names = [entry.path for entry in storage.list_files(storage.join(output, FOLDER))]
    packed = {}
    for data in storage.read_many(work_url(output, name) for name in names if name.endswith(".packed")):
        with suppress(ValueError):  # Its shard is packed again.
            shard = msgspec.convert(json.loads(data), Packed)
            if sizes.get(shard.file.path) == shard.file.size:
                packed[shard.file.path] = shard
    return packed


def write_bundles(output: str, index: pa.Table, shards: list[Shard]) -> list[str]:
    """The index still says where the samples lie now."""

    def bundle(shard: Shard) -> bytes:
        rows = index.slice(shard.start, shard.count)
        places = rows.select(["shard", "offset", "size", "checksum"]).to_pydict().values()
        samples = list(zip(rows.select(METADATA).to_pylist(), *places, strict=True))
        return dumps([output, shard.path, samples])

    urls = [work_url(output, f"{shard.name}.bundle") for shard in shards]
    storage.write_many(zip(urls, map(bundle, shards), strict=True))
    return urls
