"""Groups samples into people by their descriptors, and lets that decide folds where names can't."""

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pipelines.people.clustering import cluster, group_means
from schemas.descriptors import LENGTH, decode_descriptors, directions
from schemas.geometry import Floats
from schemas.groups import NONE, Indices, canonical_subjects, count_pairs, encode, most_common, numbers, texts
from schemas.manifest import People
from schemas.people import SAME_PERSON

_MAYBE_SAME = 0.45
"""Unnamed people this near share a fold, in case they are one person on two days."""
_MAYBE_SHARE = 1 / 3
"""Unless together they would fill more than this share of a fold."""
_STRANGER, _STRANGER_MARGIN = 0.55, 0.15
_FEWEST_TO_DOUBT = 3
_DESCRIBED_SHARE = 0.9
_AT_ONCE = 65_536


class FaceGroups:
    def __init__(self, subjects: pa.Array, descriptors: pa.Array, rows: Indices) -> None:
        """Each has an entry a sample. `rows` are the positions of the listed rows that gave them."""
        self._rows = rows
        encoded = texts(descriptors).dictionary_encode()
        faces, subject = numbers(encoded.indices), encode(canonical_subjects(subjects))[0]
        self._named = subject != NONE
        self.known = len(encoded.dictionary) > 0
        described = np.count_nonzero(faces[~self._named] != NONE)
        told_apart = described >= _DESCRIBED_SHARE * np.count_nonzero(~self._named)
        self.told_by: People = "named" if self._named.all() else "face" if told_apart else "unknown"

        # A subject is taken whole, and any other face by itself.
        subjects_count = int(subject.max(initial=NONE)) + 1
        units = np.where(self._named, subject, np.where(faces == NONE, NONE, faces + subjects_count))
        owners, own_faces, _ = count_pairs(units, faces)
        with_faces, owners = np.unique(owners, return_inverse=True)
        vectors = _directions(encoded.dictionary.take(own_faces))
        self._means = group_means(vectors, owners)[0] if self.known else vectors
        self._clusters = cluster(self._means, SAME_PERSON) if self.known else owners
        place = np.full(int(units.max(initial=NONE)) + 2, NONE)
        place[with_faces] = np.arange(len(with_faces))
        self._units = place[units]
        self.people = np.append(self._clusters, NONE)[self._units]
        """Each sample's person, or NONE."""

        self.strangers = np.zeros(len(rows), bool)
        """The samples whose face doesn't seem to be their subject's."""
        odd = np.flatnonzero(self._odd_faces(vectors, owners) & (with_faces[owners] < subjects_count))
        if len(odd):
            width = len(encoded.dictionary)
            pairs = owners[odd] * width + own_faces[odd]
            self.strangers = (faces != NONE) & np.isin(self._units * width + faces, pairs)

    def _odd_faces(self, vectors: Floats, owners: Indices) -> np.ndarray:
        """Far from the other faces of their subject, or plainly nearer to another subject."""
        counts = np.bincount(owners)[owners]
        to_mean = np.einsum("ij,ij->i", vectors, self._means[owners]) if len(owners) else np.zeros(0)
        distances = 1 - (counts * to_mean - 1) / np.maximum(counts - 1, 1)
        doubted = np.flatnonzero(
            (counts >= _FEWEST_TO_DOUBT) & (distances > SAME_PERSON + _STRANGER_MARGIN / 2)
        )
        odd = np.zeros(len(owners), bool)
        named = np.unique(self._units[self._named & (self._units != NONE)])
        for part in np.array_split(doubted, len(doubted) * len(named) // 10**7 + 1) if len(named) else ():
            others = 1 - vectors[part] @ self._means[named].T
            others[self._clusters[named] == self._clusters[owners[part], None]] = np.inf
            nearest = others.min(axis=1)
            is_another = (nearest < SAME_PERSON) & (nearest + _STRANGER_MARGIN < distances[part])
            odd[part] = is_another | (distances[part] > _STRANGER)
        return odd

    def regroup(self, groups: Indices, fixed: Indices, folds: int) -> Indices:
        """A `schemas.folds.Regroup`."""
        merged = _joined(groups[self._rows], self.people, fixed)
        unnamed = np.unique(self.people[~self._named & (self.people != NONE)])
        if folds and len(unnamed) > 1:
            loose = np.full(int(self.people.max()) + 2, NONE)
            loose[unnamed] = cluster(group_means(self._means, self._clusters)[0][unnamed], _MAYBE_SAME)
            fixed = most_common(merged, fixed, int(merged.max()) + 1)
            wider = _joined(merged[groups[self._rows]], loose[self.people], fixed)
            small = np.bincount(wider[merged[groups]])[wider] <= _MAYBE_SHARE * len(groups) / folds
            merged = np.where(small, wider, len(wider) + np.arange(len(wider)))[merged]
        return np.unique(merged[groups], return_inverse=True)[1]


def _directions(descriptors: pa.Array) -> Floats:
    vectors = np.empty((len(descriptors), LENGTH), np.float32)
    for at in range(0, len(descriptors), _AT_ONCE):
        vectors[at : at + _AT_ONCE] = directions(
            decode_descriptors(descriptors[at : at + _AT_ONCE].to_pylist())
        )
    return vectors


def _joined(groups: Indices, people: Indices, fixed: Indices) -> Indices:
    """New numbers for the groups, equal where they show one person. Those fixed in two folds stay apart."""
    owners, shown, _ = count_pairs(groups, people)
    nodes = len(fixed) + int(people.max(initial=0)) + 1
    graph = coo_array((np.ones(len(owners), bool), (owners, shown + len(fixed))), shape=(nodes, nodes))
    linked = connected_components(graph, directed=False)[1][: len(fixed)].astype(np.intp)
    usual = most_common(linked, fixed, int(linked.max()) + 1)[linked]
    sides = np.where(fixed == NONE, usual, fixed) - NONE
    return np.unique(linked * (int(sides.max()) + 1) + sides, return_inverse=True)[1]
