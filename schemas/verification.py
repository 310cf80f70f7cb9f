"""Checks of a stored data set against its own manifest and index."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import DamagedDataError, RebuiltError
from schemas.manifest import Counts, StoredFile
from schemas.sample import METADATA
from schemas.shard import END_OF_TAR


def find_faults(dataset: Dataset) -> list[str]:
    """Reads every byte. An empty list means that the data set is whole."""
    positions: dict[str, list[int]] = defaultdict(list)
    for position, shard in enumerate(dataset.index["shard"].to_pylist()):
        positions[shard].append(position)
    shards = dataset.manifest.shards
    unlisted = positions.keys() ^ {shard.path for shard in shards}
    faults = [f"{path} is in only one of the index and the manifest" for path in sorted(unlisted)]
    with ThreadPoolExecutor(4) as pool:
        faults += filter(
            None, pool.map(lambda shard: _shard_fault(dataset, shard, positions[shard.path]), shards)
        )
    return [*faults, *_index_faults(dataset)]


def _shard_fault(dataset: Dataset, shard: StoredFile, positions: Sequence[int]) -> str | None:
    digest, url, done = hashlib.sha256(), storage.join(dataset.url, shard.path), 0

    def read(url: str, start: int, end: int | None) -> bytes:
        nonlocal done
        data = storage.read(url, start, end)
        digest.update(data)
        done += len(data)
        return data

    try:
        counts = dataset.index["frames"].take(positions).to_pylist() if positions else []
        for sample, frames in zip(dataset.read(positions, read), counts, strict=True):
            described = {name: getattr(sample, name) for name in METADATA}
            if json.loads(sample.members["json"]) != described or len(sample.records) != frames:
                return f"{shard.path} disagrees with the index about {sample.key}"
        whole = (
            read(url, done, done + len(END_OF_TAR) + 1) == END_OF_TAR and digest.hexdigest() == shard.sha256
        )
    except RebuiltError:
        raise
    except DamagedDataError as error:
        return str(error)
    except FileNotFoundError:
        raise dataset.missing(url) from None
    except KeyError, ValueError:
        whole = False
    return (
        None if whole else f"{url} doesn't match its checksum. Copy it again, or delete it and build again."
    )


def _index_faults(dataset: Dataset) -> Iterator[str]:
    names = ["key", "example", "source", "media", "subject", "shard", "fold", "split", "frames"]
    columns, stated = dataset.index.select(names).to_pydict(), dataset.manifest.counts
    examples, frames = len(set(columns["example"])), sum(columns["frames"])
    found = Counts(stated.sources, len(set(columns["key"])), examples, frames, dataset.rejected.num_rows)
    if found != stated or len(dataset) != stated.samples:
        yield f"the manifest states {stated}, but the index has {found}"
    parts = [split or f"fold {fold}" for fold, split in zip(columns["fold"], columns["split"], strict=True)]
    undivided = ("shard",) if dataset.manifest.shares_people else ("subject", "source", "media", "shard")
    for column, places in [*((name, parts) for name in undivided), ("example", columns["shard"])]:
        first: dict[str, str] = {}
        clashes = {
            name: place
            for name, place in zip(columns[column], places, strict=True)
            if name and first.setdefault(name, place) != place
        }
        yield from (
            f"{column} {name} is in both {first[name]} and {place}" for name, place in clashes.items()
        )
