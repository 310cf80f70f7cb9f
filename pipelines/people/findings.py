"""What an index's `person` column shows, for a build's summary and for the report."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def names_of_one_person(index: pa.Table) -> list[list[str]]:
    """Each set of subjects who seem to have one face."""
    named = (
        index.select(["person", "subject"]).filter(pc.invert(index["stranger"].fill_null(False))).drop_null()
    )
    subjects = named.group_by("person", use_threads=False).aggregate([("subject", "distinct")])[
        "subject_distinct"
    ]
    return sorted(map(sorted, subjects.filter(pc.greater(pc.list_value_length(subjects), 1)).to_pylist()))


def count_divided(index: pa.Table) -> int:
    """How many people seem to be in several folds, or on two sides of a split."""
    sides = pc.coalesce(index["split"], index["fold"].cast(pa.string()))
    placed = pa.table([index["person"], sides], ["person", "side"]).drop_null()
    counts = placed.group_by("person", use_threads=False).aggregate([("side", "count_distinct")])
    return int(np.count_nonzero(counts["side_count_distinct"].to_numpy() > 1))
