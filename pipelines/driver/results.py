"""The samples that exist already, in the last build's shards or in parts, and the ranges that gave none."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.driver.columns import Positions, give_back_memory, is_in, rows_of, table_of, take_from
from pipelines.driver.previous import PreviousBuild
from pipelines.extraction.sample_info import SampleInfo
from pipelines.jobs.files import FOLDER, parse_receipt, work_url
from pipelines.workers.file_spans import Cuts, Result
from schemas import storage
from schemas.groups import NONE, numbers
from schemas.index import INDEX
from schemas.reasons import MAY_PASS

_INFO = [field.name for field in fields(SampleInfo)]
_SAMPLES = pa.schema([INDEX.field(name) for name in ("work", *_INFO, "shard", "offset", "size")])
"""As in the index, but `shard` may be a part."""
_TABLE_ROWS = 250_000
"""Making one table of millions would hold its largest column twice."""


class ResultCache:
    def __init__(self, previous: PreviousBuild, whole_shards: Iterable[str], keys: pa.ChunkedArray) -> None:
        """`keys` has the cache key of each listed row."""
        self._output, self._keys = previous.output, keys
        self._receipts: set[str] = set()
        index = previous.index
        broken = index["work"].filter(~is_in(index["shard"], whole_shards))
        self._tables = [index.select(_SAMPLES.names)]
        self._answers = [np.where(is_in(index["work"], broken), NONE, 0)]
        """For each sample, which answer it came in. Of several for one key, the last counts."""
        self._count = 0
        self.failures: dict[str, tuple[str, str]] = {}
        """By cache key, or for a row that names a missing track, by that and its example."""
        self.cuts: dict[str, Cuts] = {}
        self.stretches: dict[str, Result] = {}
        """By `FileSpans.key`."""
        for work, example, reason, detail in rows_of(
            previous.rejected, "work", "example", "reason", "detail"
        ):
            if work and reason not in MAY_PASS:
                self.failures[work + example * (reason == "no_track")] = reason, detail
        self.read_receipts(of_this_build=False)

    def forget(self, keys: set[str], receipts_only: bool) -> None:
        for place, table in enumerate(self._tables):
            if place or not receipts_only:
                self._answers[place][is_in(table["work"], keys)] = NONE
        if not receipts_only:
            self.failures = {key: failure for key, failure in self.failures.items() if key[:32] not in keys}

    def read_receipts(self, of_this_build: bool = True) -> None:
        entries = storage.list_files(storage.join(self._output, FOLDER))
        sizes = {f"{FOLDER}/{entry.path}": entry.size for entry in entries}
        names = [e.path for e in entries if e.path.endswith(".receipt") and e.path not in self._receipts]
        self._receipts.update(names)
        self.add(
            (key, stored)
            for data in storage.read_many(work_url(self._output, name) for name in names)
            for key, stored in parse_receipt(data).items()
            if (of_this_build or stored.get("reason") not in MAY_PASS)
            and all(offset + size <= sizes.get(file, 0) for file, offset, size in stored.get("places", ()))
        )

    def add(self, results: Iterable[tuple[str, dict[str, Any]]]) -> None:
        """Each is a `Result` as plain values, since millions of objects would be slow to make."""
        answers: list[int] = []

        def samples() -> Iterator[Sequence[Any]]:
            for key, stored in results:
                self._count += 1
                if stored.get("reason"):
                    self.failures[key] = stored["reason"], stored["detail"]
                elif stored.get("cuts"):
                    cuts = msgspec.convert(stored["cuts"], Cuts)
                    self.cuts |= dict.fromkeys((*cuts.long_spans, *cuts.short_spans), cuts)
                elif stored.get("findings"):
                    self.stretches[key] = msgspec.convert(stored, Result)
                for info, place in zip(stored.get("infos", ()), stored.get("places", ()), strict=False):
                    answers.append(self._count)
                    yield key, *map(info.get, _INFO), *place

        remaining = samples()
        while (table := table_of(itertools.islice(remaining, _TABLE_ROWS), _SAMPLES)).num_rows:
            self._tables.append(table)
            self._answers.append(np.array(answers, np.intp))
            answers.clear()

    def by_row(self) -> tuple[Positions, Positions, Positions]:
        """The positions of samples by key, track and window, and where each listed row's begin and end."""
        slots = numbers(pc.index_in(self.column("work"), self._keys))
        answers = np.concatenate(self._answers)
        latest = np.full(len(self._keys) + 1, NONE)
        np.maximum.at(latest, slots, answers)
        kept = np.flatnonzero((slots != NONE) & (answers != NONE) & (answers == latest[slots]))
        places = [
            values[kept] for values in (numbers(self.column("window")), numbers(self.column("track")), slots)
        ]
        order = np.lexsort(places)
        # Two examples of the last build may hold the same window.
        distinct = np.any([np.diff(values[order], prepend=NONE) != 0 for values in places], axis=0)
        positions = kept[order[distinct]]
        own = numbers(pc.index_in(self._keys, self._keys))
        return positions, slots[positions].searchsorted(own), slots[positions].searchsorted(own, "right")

    def column(self, name: str) -> pa.ChunkedArray:
        chunks = [chunk for table in self._tables for chunk in table[name].chunks]
        return pa.chunked_array(chunks, _SAMPLES.field(name).type)

    def take(self, positions: Positions, names: Sequence[str] = tuple(_SAMPLES.names)) -> pa.Table:
        return take_from([table.select(names) for table in self._tables], positions)

    def drain(self, positions: Positions) -> dict[str, pa.Array]:
        """As `take`, but each column is let go of once it is copied, and the cache is then empty."""
        columns = {}
        for name in _SAMPLES.names:
            whole = self.column(name).combine_chunks()
            self._tables = [table.drop_columns(name) for table in self._tables]
            give_back_memory()
            columns[name] = whole.take(positions)
            del whole
            give_back_memory()
        return columns
