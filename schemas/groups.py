"""Groups: the rows that a subject or a file links, directly or through other rows. No fold splits one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from schemas.names import canonical_subject

Indices = NDArray[np.intp]
NONE = -1
"""Stands for a null among numbers."""


def texts(column: Any) -> pa.Array:
    """An Arrow column as one plain array of strings."""
    plain = column.cast(pa.string())
    return plain.combine_chunks() if isinstance(plain, pa.ChunkedArray) else plain


def numbers(column: Any) -> Indices:
    return np.array(column.cast(pa.int64()).fill_null(NONE).to_numpy(), np.intp)


def encode(column: Any) -> tuple[Indices, pa.Array]:
    """Each string's position among the distinct ones, and those in sorted order."""
    encoded = texts(column).dictionary_encode()
    ascending = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.append(np.argsort(ascending), NONE)
    return ranks[numbers(encoded.indices)], encoded.dictionary.take(ascending)


def canonical_subjects(column: Any) -> pa.Array:
    encoded = texts(column).dictionary_encode()
    names = [canonical_subject(name) for name in encoded.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(encoded.indices)


def count_pairs(first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
    """The distinct pairs in sorted order, and how often each occurs. Pairs with a NONE are left out."""
    known = (first != NONE) & (second != NONE)
    width = int(second.max(initial=0)) + 1
    pairs, counts = np.unique(first[known] * width + second[known], return_counts=True)
    return pairs // width, pairs % width, counts


def most_common(groups: Indices, values: Indices, count: int) -> Indices:
    """The most frequent value in each of `count` groups: the lowest of equals, or NONE."""
    owners, choices, votes = count_pairs(groups, values)
    ranked = np.lexsort((choices, -votes, owners))
    winners = ranked[np.unique(owners[ranked], return_index=True)[1]]
    common = np.full(count, NONE)
    common[owners[winners]] = choices[winners]
    return common


@dataclass(frozen=True, slots=True)
class Links:
    """What ties the rows of a table to each other and to the rows of an earlier build."""

    rows: pa.Table
    """With the columns source, media, subject, subject_b and track."""
    divide_files: bool = False
    """A file no longer links its subjects, only the rows of one track, or the rows that name nobody."""

    def groups(self) -> Indices:
        """Each row's group, numbered from 0."""
        size = self.rows.num_rows
        subjects, names = encode(canonical_subjects(self._subjects()))
        files, _ = encode(self._places("media"))
        if self.divide_files:
            files[self.named() & (numbers(self.rows["track"]) == NONE)] = NONE
        starts = np.tile(np.arange(size), 3)
        ends = np.concatenate([subjects, np.where(files == NONE, NONE, files + len(names))])
        starts, ends = starts[ends != NONE], ends[ends != NONE] + size
        nodes = 2 * size + len(names)
        graph = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(nodes, nodes))
        return np.unique(connected_components(graph, directed=False)[1][:size], return_inverse=True)[1]

    def named(self) -> NDArray[np.bool_]:
        """Which rows have a subject."""
        return np.asarray(pc.or_(self.rows["subject"].is_valid(), self.rows["subject_b"].is_valid()), bool)

    def names(self, groups: Indices) -> pa.Array:
        """Each group's first subject in sorted order, or else its first source."""
        subjects = _least(np.tile(groups, 2), self._subjects())
        return pc.coalesce(subjects, _least(groups, self._places("source")))

    def stored_folds(self, groups: Indices, stored: Sequence[pa.Table]) -> Indices:
        """The fold that most of each group had in these tables of an earlier build, or NONE."""
        owners, folds = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]

        def match(ours: pa.Array, theirs: pa.Array, table: pa.Table) -> None:
            found = numbers(pc.index_in(theirs, ours, skip_nulls=True))
            owners.append(np.where(found == NONE, NONE, groups[found % len(groups)]))
            folds.append(numbers(table["fold"]))

        for table in stored:
            match(canonical_subjects(self._subjects()), canonical_subjects(table["subject"]), table)
            files = table.filter(table["subject"].is_null()) if self.divide_files else table
            for column in {"source", "media"}.intersection(table.column_names):
                match(self._places(column), texts(files[column]), files)
                if self.divide_files and "track" in table.column_names:
                    match(self._places(column), _with_track(files, column), files)
        return most_common(np.concatenate(owners), np.concatenate(folds), int(groups.max()) + 1)

    def _subjects(self) -> pa.Array:
        """Of all rows, and then their second subjects."""
        return pa.concat_arrays([texts(self.rows["subject"]), texts(self.rows["subject_b"])])

    def _places(self, column: str) -> pa.Array:
        return _with_track(self.rows, column) if self.divide_files else texts(self.rows[column])


def _with_track(table: pa.Table, column: str) -> pa.Array:
    files = texts(table[column])
    return pc.coalesce(pc.binary_join_element_wise(files, texts(table["track"]), "#"), files)


def _least(groups: Indices, column: pa.Array) -> pa.Array:
    codes, distinct = encode(column)
    least = np.full(int(groups.max()) + 1, len(distinct))
    np.minimum.at(least, groups[codes != NONE], codes[codes != NONE])
    return distinct.take(pa.array(least, mask=least == len(distinct)))
