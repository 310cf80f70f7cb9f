"""Deals groups out to folds, so that each fold has its share of each class."""

import numpy as np
import pyarrow as pa
import xxhash

from schemas.groups import NONE, Indices, count_pairs

_AT_ONCE = 65_536


def balance(folds: Indices, groups: Indices, labels: Indices, names: pa.Array, count: int) -> Indices:
    """Put each group that has no fold, largest first, where its classes are rarest.

    `folds` and `names` have an entry a group, `groups` and `labels` an entry a row.
    """
    folds, labels = folds.copy(), labels - NONE  # The rows without a label count as a class.
    sizes = np.bincount(groups)
    ordered = np.lexsort((_hashes(names), -sizes))
    _free_for_empty_folds(folds, ordered, count)
    placed = folds[groups] != NONE
    counts = np.zeros((int(labels.max()) + 1, count), np.intp)
    np.add.at(counts, (labels[placed], folds[groups[placed]]), 1)
    held, filled = counts.tolist(), counts.sum(axis=0).tolist()
    squared_totals = (np.bincount(labels) ** 2).tolist()
    owners, classes, amounts = count_pairs(groups, labels)
    starts = np.searchsorted(owners, np.arange(len(folds) + 1))
    for group in ordered[folds[ordered] == NONE]:
        own = slice(starts[group], starts[group + 1])
        shares = list(zip(classes[own].tolist(), amounts[own].tolist(), strict=True))
        # What the group would add to the sum of each fold's squared share of each class.
        costs = [0.0] * count
        for label, amount in shares:
            weight = amount / squared_totals[label]
            costs = [cost + weight * there for cost, there in zip(costs, held[label], strict=True)]
        folds[group] = fold = min(zip(costs, filled, range(count), strict=True))[2]
        for label, amount in shares:
            held[label][fold] += amount
            filled[fold] += amount
    return folds


def _hashes(names: pa.Array) -> np.ndarray:
    """They order groups of equal size, whatever the order of the rows."""
    each = (name for at in range(0, len(names), _AT_ONCE) for name in names[at : at + _AT_ONCE].to_pylist())
    return np.fromiter((xxhash.xxh3_64_intdigest(ascii(name).encode()) for name in each), np.uint64)


def _free_for_empty_folds(folds: Indices, ordered: Indices, count: int) -> None:
    """Where all of a fold's groups have left, release as few of the others as will fill it."""
    held = np.bincount(folds[folds != NONE], minlength=count)
    lacking = np.count_nonzero(held == 0) - np.count_nonzero(folds == NONE)
    for group in ordered[::-1]:
        if lacking <= 0:
            return
        if folds[group] != NONE and held[folds[group]] > 1:
            held[folds[group]] -= 1
            folds[group], lacking = NONE, lacking - 1
