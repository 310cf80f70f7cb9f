"""Ranged reads of shards, from local copies where the shards are remote."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import filelock
from webdataset.cache import LRUCleanup

from schemas import storage
from schemas.errors import DamagedDataError, InputError
from schemas.manifest import StoredFile, read_manifest
from training.config.machine import Machine
from training.data.order import SHARDS_AT_ONCE
from training.engine.device import local_ranks


class ShardCache:
    """A `RangeReader` that keeps at most `limit` bytes of shards in a folder. Processes may share it."""

    def __init__(self, folder: Path, limit: int) -> None:
        # Eviction deletes whatever it finds, so it gets a folder that holds nothing else.
        self._copies = folder / "faceshards-shards"
        self._lock = folder / "faceshards-shards.lock"
        self._limit = limit
        self._listed: dict[str, dict[str, StoredFile]] = {}

    def __call__(self, url: str, start: int, end: int) -> bytes:
        shard = None if storage.is_local(url) else self._describe(url)
        if shard is not None:
            # Another process may evict the copy at any moment; the store still has it.
            with suppress(FileNotFoundError):
                return storage.read(str(self._copy(url, shard)), start, end)
        return storage.read(url, start, end)

    def _describe(self, url: str) -> StoredFile | None:
        """The shard's size and checksum, unless the shards that are read together wouldn't fit."""
        root = url.rsplit("/", 2)[0]
        if root not in self._listed:
            shards = read_manifest(root).shards
            needed = sum(sorted(shard.size for shard in shards)[-SHARDS_AT_ONCE:])
            fitting = shards if needed <= self._limit else ()
            self._listed[root] = {storage.join(root, shard.path): shard for shard in fitting}
        return self._listed[root].get(url)

    def _copy(self, url: str, shard: StoredFile) -> Path:
        path = self._copies / f"{hashlib.sha256(shard.sha256.encode()).hexdigest()}.tar"
        if not path.exists():
            with filelock.FileLock(self._lock):
                if not path.exists():
                    self._fetch(url, shard, path)
        os.utime(path)
        return path

    def _fetch(self, url: str, shard: StoredFile, path: Path) -> None:
        LRUCleanup(self._copies, self._limit - shard.size, keyfn=os.path.getmtime, interval=None).cleanup()
        unchecked = path.with_suffix(".part")
        storage.download(url, unchecked)
        with unchecked.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != shard.sha256:
            unchecked.unlink()
            raise DamagedDataError(f"{url} is short or damaged. Copy it again, or rebuild the data set.")
        unchecked.replace(path)


def open_cache(machine: Machine, scratch: Path) -> ShardCache:
    """In the machine's cache folder, or else in this process's scratch folder, with its share of the room."""
    limit = int(machine.cache_gb * 1e9)
    if machine.cache is None:
        return ShardCache(scratch, limit // local_ranks())
    if not storage.is_local(machine.cache):
        raise InputError(f"--cache must be a local folder, not {machine.cache}.")
    return ShardCache(Path(storage.absolute(machine.cache)), limit)
