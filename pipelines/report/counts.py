"""How a data set's examples divide among classes, subjects and folds."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

UNLABELLED = "(no label)"
_SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    part: str
    """The fold or split."""
    classes: Counter[str]


@dataclass(frozen=True, slots=True)
class Census:
    """Every count is of examples."""

    parts: dict[str, Counter[str]]
    """The classes in each fold or split."""
    classes: Counter[str]
    subjects: list[Subject]
    """Those with the most examples first."""


def part_name(fold: int | None, split: str | None) -> str:
    return split or f"fold {fold}"


def take_census(index: pa.Table) -> Census:
    examples = _tally(index, "fold", "split", "label")
    examples.sort(key=lambda row: _SPLITS.index(row["split"]) if row["split"] else row["fold"] or 0)
    parts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in examples:
        parts[part_name(row["fold"], row["split"])][row["label"] or UNLABELLED] += row["count"]

    subjects: dict[str, Subject] = {}
    for row in _tally(index, "subject", "fold", "split", "label"):
        if name := row["subject"]:
            subject = subjects.setdefault(
                name, Subject(name, part_name(row["fold"], row["split"]), Counter())
            )
            subject.classes[row["label"] or UNLABELLED] += row["count"]
    ranked = sorted(subjects.values(), key=lambda subject: (-subject.classes.total(), subject.name))
    classes: Counter[str] = Counter()
    for counts in parts.values():
        classes.update(counts)
    return Census(dict(parts), classes, ranked)


def _tally(index: pa.Table, *columns: str) -> list[dict[str, Any]]:
    counts = index.group_by(list(columns), use_threads=False).aggregate([("example", "count_distinct")])
    return list(counts.rename_columns({"example_count_distinct": "count"}).to_pylist())
