"""Which examples share a shard, and which shards are written already."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipelines import naming
from pipelines.driver.assembly import Example
from pipelines.driver.previous import PreviousBuild
from pipelines.jobs.files import FOLDER, dumps, work_url
from pipelines.jobs.pack import Packed
from schemas import storage
from schemas.manifest import StoredFile
from schemas.settings import Settings

SHARD_BYTES = 128 << 20
_SAMPLE_BYTES = 5000


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    """From what it holds, so an unchanged shard is recognised and a stored one never changes."""
    path: str
    examples: Sequence[Example]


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
                (fields, stored.info.checksum) for example in group for fields, stored in example.samples
            ]
            name = naming.digest(content)
            shards.append(Shard(name, f"shards/{part}-{name}.tar", group))
    return shards


def _halve(examples: list[Example], frame_bytes: float, bit: int) -> Iterator[list[Example]]:
    """By the bits of the hashed names, so that a new example changes its own shard and no other."""
    size = sum(
        _SAMPLE_BYTES + frame_bytes * s.info.frames for example in examples for _, s in example.samples
    )
    if size <= SHARD_BYTES or len(examples) == 1:
        yield examples
        return
    for _, half in itertools.groupby(
        examples, lambda example: int(example.name[bit // 4], 16) >> (3 - bit % 4) & 1
    ):
        yield from _halve(list(half), frame_bytes, bit + 1)


def packed_earlier(earlier: PreviousBuild, sizes: dict[str, int]) -> dict[str, Packed]:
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
    shards = (Packed(StoredFile(**one["file"]), one["sizes"]) for one in receipts if isinstance(one, dict))
    return {shard.file.path: shard for shard in shards if sizes.get(shard.file.path) == shard.file.size}


def write_bundle(output: str, shard: Shard) -> str:
    samples = [
        (fields, stored.file, stored.offset, stored.size, stored.info.checksum)
        for example in shard.examples
        for fields, stored in example.samples
    ]
    url = work_url(output, f"{shard.name}.bundle")
    storage.write(url, dumps([output, shard.path, samples]))
    return url
