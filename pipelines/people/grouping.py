"""Groups samples into people by their descriptors, and lets that decide folds where names can't."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pipelines.people.clustering import cluster, group_means
from pipelines.people.faces import Faces
from schemas.groups import NONE, Indices, canonical_subjects, count_pairs, encode, most_common
from schemas.manifest import People
from schemas.people import SAME_PERSON

_MAYBE_SAME = 0.45
"""Unnamed people this near share a fold, in case they are one person on two days."""
_MAYBE_SHARE = 1 / 3
"""Unless together they would fill more than this share of a fold."""
_STRANGER, _STRANGER_MARGIN = 0.55, 0.15
_FEWEST_TO_DOUBT = 3
_DESCRIBED_SHARE = 0.9


class FaceGroups:
    def __init__(
        self,
        subjects: pa.Array,
        rows: Indices,
        tracks: Indices,
        descriptors: Callable[[Indices], pa.ChunkedArray],
    ) -> None:
        """Each array has an entry a sample: its listed row, and its track or NONE with no descriptor."""
        self._rows = rows
        subject = encode(canonical_subjects(subjects))[0]
        self._named, described = subject != NONE, np.flatnonzero(tracks != NONE)
        self.known = len(described) > 0
        told_apart = np.mean(tracks[~self._named] != NONE if not self._named.all() else 1) >= _DESCRIBED_SHARE
        self.told_by: People = "named" if self._named.all() else "face" if told_apart else "unknown"
        self.people = np.full(len(rows), NONE)
        """Each sample's person, or NONE."""
        self.strangers = np.zeros(len(rows), bool)
        """The samples whose face doesn't seem to be their subject's."""
        if not self.known:
            return

        # A face is one track of one row. A subject's are taken together, and any other by itself.
        places = (rows * (int(tracks.max()) + 1) + tracks)[described]
        firsts, face = np.unique(places, return_index=True, return_inverse=True)[1:]
        firsts = described[firsts]
        owners = np.where(self._named[firsts], subject[firsts], len(subject) + np.arange(len(firsts)))
        owners = np.unique(owners, return_inverse=True)[1]
        order = np.argsort(owners, kind="stable")
        faces = Faces(descriptors, firsts[order])
        self._means = faces.means(owners[order])
        self._clusters = cluster(self._means, SAME_PERSON)
        self.people[described] = self._clusters[owners[face]]
        of_subject = most_common(subject, self.people, int(subject.max()) + 2)
        self.people[self._named] = of_subject[subject[self._named]]
        odd = np.zeros(len(firsts), bool)
        odd[order] = self._odd_faces(faces, owners[order], len(np.unique(owners[self._named[firsts]])))
        self.strangers[described] = odd[face]

    def _odd_faces(self, faces: Faces, owners: Indices, subjects: int) -> np.ndarray:
        """Far from their subject's other faces, or plainly nearer to another's. Subjects own first."""
        odd, counts = np.zeros(len(owners), bool), np.bincount(owners)[owners]
        means = self._means[:subjects].astype(np.float32)
        for part, vectors in faces.chunks() if subjects else ():
            places = np.flatnonzero(counts[part] >= _FEWEST_TO_DOUBT)
            own, count = owners[part][places], counts[part][places]
            distances = 1 - (count * (vectors[places] * means[own]).sum(axis=1) - 1) / (count - 1)
            for place in np.flatnonzero(distances > SAME_PERSON + _STRANGER_MARGIN / 2):
                others = (1 - means @ vectors[places[place]])[
                    self._clusters[:subjects] != self._clusters[own[place]]
                ]
                is_another = others.min(initial=np.inf) < min(
                    SAME_PERSON, distances[place] - _STRANGER_MARGIN
                )
                odd[part.start + places[place]] = is_another or distances[place] > _STRANGER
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


def _joined(groups: Indices, people: Indices, fixed: Indices) -> Indices:
    """New numbers for the groups, equal where they show one person. Those fixed in two folds stay apart."""
    owners, shown, _ = count_pairs(groups, people)
    nodes = len(fixed) + int(people.max(initial=0)) + 1
    graph = coo_array((np.ones(len(owners), bool), (owners, shown + len(fixed))), shape=(nodes, nodes))
    linked = connected_components(graph, directed=False)[1][: len(fixed)].astype(np.intp)
    usual = most_common(linked, fixed, int(linked.max()) + 1)[linked]
    sides = np.where(fixed == NONE, usual, fixed) - NONE
    return np.unique(linked * (int(sides.max()) + 1) + sides, return_inverse=True)[1]
