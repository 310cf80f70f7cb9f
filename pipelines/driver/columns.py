"""Between Python rows and Arrow columns a batch at a time, since millions of Python rows would not fit."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

BATCH = 8192

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]


def table_of(rows: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """Each row has the schema's values in order."""
    remaining = iter(rows)
    chunks: list[list[pa.Array]] = [[pa.array([], field.type)] for field in schema]
    while batch := list(itertools.islice(remaining, BATCH)):
        for own, field, values in zip(chunks, schema, zip(*batch, strict=True), strict=True):
            own.append(pa.array(values, field.type))
    columns = []
    while chunks:  # A column at a time, so that the whole table is never held twice.
        columns.append(pa.concat_arrays(chunks.pop(0)))
        give_back_memory()
    return pa.table(columns, schema=schema)


def give_back_memory() -> None:
    """Arrow's allocator would keep what was freed, and the driver's peak would be half as high again."""
    pa.default_memory_pool().release_unused()


def rows_of(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    for batch in table.select(names).to_batches(BATCH):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def is_in(column: pa.ChunkedArray, values: pa.ChunkedArray | Iterable[str | None]) -> Mask:
    """For a column of text. A null is in nothing."""
    among = values if isinstance(values, pa.ChunkedArray) else pa.array(list(values), pa.string())
    return np.asarray(pc.is_in(column, among, skip_nulls=True), bool)


def take_from(tables: Sequence[pa.Table], positions: Positions) -> pa.Table:
    """Rows of the tables laid end to end. Arrow's own `take` would first copy them all into one."""
    if len(filled := [table for table in tables if table.num_rows]) == 1:
        return filled[0].take(positions)
    starts = np.cumsum([0, *(table.num_rows for table in tables)])
    order = np.argsort(positions)
    ascending = positions[order]
    ends = np.searchsorted(ascending, starts)
    taken = [
        table.take(ascending[first:last] - start)
        for table, start, first, last in zip(tables, starts, ends, ends[1:], strict=False)
    ]
    return pa.concat_tables(taken).take(np.argsort(order))
