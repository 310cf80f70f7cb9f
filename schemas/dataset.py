"""The reader. The index decides what is read, so a short shard is an error, never a shorter data set."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.errors import DamagedDataError, InputError, RebuiltError
from schemas.index import upgraded
from schemas.manifest import MANIFEST, Manifest, StoredFile, read_manifest
from schemas.sample import METADATA, Sample
from schemas.settings import Settings
from schemas.shard import unpack_members

_READ_BYTES = 16 << 20
_ROWS_AT_ONCE = 4096
_COLUMNS = [*METADATA, "shard", "offset", "size", "checksum"]

RangeReader = Callable[[str, int, int], bytes]
"""Gives the bytes of a URL from a start up to an end."""


class Dataset:
    """One committed state of a data set. It never follows a later build."""

    def __init__(self, url: str, manifest: Manifest, tables: tuple[pa.Table, pa.Table] | None = None) -> None:
        """`tables` are the index and the rejected list, if the caller has just written them."""
        self.url = url
        self.manifest = manifest
        index, rejected = tables or (self._table(manifest.index), self._table(manifest.rejected))
        self.index: pa.Table = upgraded(index)
        self.rejected: pa.Table = rejected

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def classes(self) -> tuple[str, ...]:
        return self.manifest.classes

    def __len__(self) -> int:
        return int(self.index.num_rows)

    def __iter__(self) -> Iterator[Sample]:
        return self.read(range(len(self)))

    def __contains__(self, key: object) -> bool:
        return key in self._positions

    def __getitem__(self, key: str) -> Sample:
        return next(self.read([self._positions[key]]))

    def read(self, positions: Iterable[int], reader: RangeReader = storage.read) -> Iterator[Sample]:
        """The samples at these rows of the index, in the order given. Neighbours share one ranged read."""
        for run in _runs(self._rows(iter(positions))):
            shard, start = storage.join(self.url, run[0]["shard"]), run[0]["offset"]
            try:
                data = reader(shard, start, run[-1]["offset"] + run[-1]["size"])
            except FileNotFoundError as error:
                raise self.missing(shard) from error
            for row in run:
                offset = row["offset"] - start
                members = unpack_members(data[offset : offset + row["size"]], row["checksum"], shard)
                yield Sample(self.settings, members, **{name: row[name] for name in METADATA})

    def _rows(self, positions: Iterator[int]) -> Iterator[dict[str, Any]]:
        columns = self.index.select(_COLUMNS)
        while chunk := list(itertools.islice(positions, _ROWS_AT_ONCE)):
            yield from columns.take(chunk).to_pylist()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.index["key"].to_pylist())}

    def _table(self, file: StoredFile) -> pa.Table:
        try:
            return read_table(self.url, file)
        except FileNotFoundError as error:
            raise self.missing(storage.join(self.url, file.path)) from error

    def missing(self, url: str) -> DamagedDataError:
        if storage.exists(storage.join(self.url, MANIFEST)) and read_manifest(self.url) != self.manifest:
            return RebuiltError(
                f"{self.url} was rebuilt while it was being read. Start again on the new one."
            )
        return DamagedDataError(f"{url} is missing. Copy it again, or rebuild the data set.")


def read_table(root: str, file: StoredFile) -> pa.Table:
    """A data set's index or its rejected list."""
    url = storage.join(root, file.path)
    data = storage.read(url)
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise DamagedDataError(f"{url} doesn't match its checksum. Copy it again, or rebuild the data set.")
    parquet = pq.ParquetFile(pa.BufferReader(data))
    names = parquet.schema_arrow.names
    # A column at a time, or joining the row groups would hold the whole table twice.
    columns = [parquet.reader.read_column(place).combine_chunks() for place in range(len(names))]
    return pa.table(columns, names)


def open_dataset(url: storage.Location) -> Dataset:
    """Open the data set at a local path or an fsspec URL."""
    root = storage.absolute(url).removesuffix(f"/{MANIFEST}")
    try:
        return Dataset(root, read_manifest(root))
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(
            f"{root} is not a data set: it has no {MANIFEST}. Build one with `python -m pipelines.run`."
        ) from error


def _runs(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    run: list[dict[str, Any]] = []
    for row in rows:
        if run and not (
            row["shard"] == run[-1]["shard"]
            and row["offset"] == run[-1]["offset"] + run[-1]["size"]
            and row["offset"] - run[0]["offset"] < _READ_BYTES
        ):
            yield run
            run = []
        run.append(row)
    if run:
        yield run
