"""Examples whose decoded pixels are the same."""

from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Copies:
    rows: list[int]
    """The first row of each example in the index."""
    labels_differ: bool
    parts_differ: bool
    """They lie in different folds or splits."""


def find_copies(index: pa.Table) -> list[Copies]:
    """Every set of copies, those that disagree first."""
    columns = index.select(["example", "content_hash", "track", "label", "fold", "split"]).to_pydict()
    firsts: dict[str, int] = {}
    for row, example in enumerate(columns["example"]):
        firsts.setdefault(example, row)
    # Two people in one recording share its pixels, and are no copies of each other.
    alike: dict[tuple[str, int], list[int]] = defaultdict(list)
    for row in firsts.values():
        alike[columns["content_hash"][row], columns["track"][row]].append(row)

    def differ(rows: list[int], *names: str) -> bool:
        return any(len({columns[name][row] for row in rows} - {None}) > 1 for name in names)

    found = [
        Copies(rows, differ(rows, "label"), differ(rows, "fold", "split"))
        for rows in alike.values()
        if len(rows) > 1
    ]
    return sorted(found, key=lambda copies: (not copies.labels_differ, not copies.parts_differ))
