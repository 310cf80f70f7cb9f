"""Average linkage over any number of faces, in time that grows about as their number does."""

from typing import Any

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from schemas.geometry import Floats
from schemas.groups import Indices

_EXACT, _LEAF = 3000, 512
_PASSES = 12
_AT_ONCE = 8192


def cluster(means: Floats, distance: float) -> Indices:
    """Each row's cluster, from 0. A row is a mean of unit vectors, so one minus the dot product of two rows
    is the average face distance between their members.

    Many rows are linked within the leaves of a random tree, and then their clusters in those of another.
    """
    labels, weights, random = np.arange(len(means)), np.ones(len(means)), np.random.default_rng(0)
    for _ in range(_PASSES):
        exact = len(means) <= _EXACT
        merged, count = np.empty(len(means), np.intp), 0
        for leaf in [np.arange(len(means))] if exact else _leaves(means, random):
            merged[leaf] = count + (own := _link(_widened(means[leaf]), distance))
            count += int(own.max(initial=-1)) + 1
        labels, means, weights = merged[labels], *group_means(means, merged, weights)
        if exact:
            break
    return labels


def group_means(
    rows: Floats, groups: Indices, weights: np.ndarray | None = None
) -> tuple[Floats, np.ndarray]:
    """Each group's weighted mean, and its weight. Groups are numbered from 0, and none is empty."""
    weights = np.ones(len(rows)) if weights is None else weights
    totals = np.bincount(groups, weights)
    matrix = csr_array(((weights / totals[groups]).astype(np.float32), (groups, np.arange(len(rows)))))
    means = np.empty((len(totals), rows.shape[1]), rows.dtype)
    for start in range(0, len(means), _AT_ONCE):  # Rows may be in 16 bits, and too many to widen at once.
        part = matrix[start : start + _AT_ONCE]
        widened = _widened(rows[part.indices]) * part.data[:, None]
        means[start : start + _AT_ONCE] = np.add.reduceat(widened, part.indptr[:-1])
    return means, totals


def _leaves(means: Floats, random: np.random.Generator) -> list[Indices]:
    """Each cut lies across a direction of great spread, which seldom parts two views of one face."""
    leaves, waiting = [], [np.arange(len(means))]
    while waiting:
        if len(members := waiting.pop()) <= _LEAF:
            leaves.append(members)
            continue
        some = means[random.choice(members, 64)].astype(np.float32)
        some -= some.mean(axis=0)
        direction = some.T @ (some @ some[0])
        parts = np.array_split(members, len(members) // _AT_ONCE + 1)
        order = np.argsort(
            np.concatenate([_widened(means[part]) @ direction for part in parts]), kind="stable"
        )
        waiting += np.array_split(members[order], 2)
    return leaves


def _widened(rows: Any) -> Floats:
    """OpenCV does it with vector instructions, and NumPy a value at a time."""
    return np.asarray(cv2.add(rows, 0.0, dtype=cv2.CV_32F), np.float32)


def _link(means: Floats, distance: float) -> Indices:
    distances = 1 - means @ means.T
    np.fill_diagonal(distances, np.inf)
    near = np.flatnonzero(distances.min(axis=1, initial=np.inf) < distance)
    labels = np.arange(len(means))
    if len(near) > 1:
        tree = linkage(squareform(distances[np.ix_(near, near)], checks=False).clip(0), "average")
        labels[near] = len(means) + fcluster(tree, distance, "distance")
    return np.unique(labels, return_inverse=True)[1]
