"""The new index and rejected list, from the assembled samples and the final folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.driver.assembly import Assembly
from pipelines.driver.columns import give_back_memory
from pipelines.driver.folding import final_folds
from pipelines.driver.results import ResultCache
from pipelines.driver.sharding import part_names, shard_order
from pipelines.people.grouping import FaceGroups
from pipelines.sources.source import Source
from schemas.folds import FoldColumns, FoldRules
from schemas.groups import NONE, numbers
from schemas.index import INDEX, REJECTED, with_user_column
from schemas.manifest import People
from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class Tables:
    index: pa.Table
    """Its shard, offset and size say where each sample lies now, before it is packed."""
    rejected: pa.Table
    rows: np.ndarray
    """Each sample's listed row."""
    folds: FoldColumns
    people: People


def user_columns(sources: Sequence[Source]) -> dict[str, pa.Array]:
    headers = sorted({header for source in sources for header in source.extras})
    return {name: pa.array([source.extras.get(name) for source in sources], pa.string()) for name in headers}


def rejected_list(rows: pa.Table, rejected: dict[int, tuple[str, str]]) -> pa.Table:
    """With the column `row` in place of the folds."""
    positions = np.array(list(rejected), np.intp)
    table = rows.select(["source", "example", "subject", "label", "work", "media"]).take(positions)
    for place, name in enumerate(("reason", "detail")):
        table = table.append_column(name, pa.array([pair[place] for pair in rejected.values()], pa.string()))
    return table.append_column("row", pa.array(positions)).sort_by(
        [("source", "ascending"), ("example", "ascending")]
    )


def make_tables(
    rows: pa.Table,
    extras: dict[str, pa.Array],
    assembly: Assembly,
    cache: ResultCache,
    rules: FoldRules,
    settings: Settings,
) -> Tables:
    """It empties the cache."""
    second = pa.array(assembly.roles > 0)
    subjects = pc.if_else(second, rows["subject_b"].take(assembly.rows), rows["subject"].take(assembly.rows))
    tracks = np.where(np.asarray(cache.column("descriptor").is_valid()), numbers(cache.column("track")), NONE)
    faces = FaceGroups(
        subjects,
        assembly.rows,
        tracks[assembly.positions],
        lambda samples: cache.take(assembly.positions[samples], ["descriptor"])[0],
    )
    folds = final_folds(rows, rules, faces)
    people, strangers, told_by = faces.people, faces.strangers, faces.told_by
    del faces
    give_back_memory()

    order = shard_order(part_names(folds.fold, folds.split).take(assembly.rows), assembly.examples)
    listed = assembly.rows[order]
    columns = cache.drain(assembly.positions[order])
    columns |= {name: rows[name].take(listed) for name in ("source", "label", "media")}
    columns |= {name: getattr(folds, name).take(listed) for name in ("fold", "split", "group")}
    columns |= {"subject": subjects.take(order), "example": assembly.examples.take(order)}
    columns["role"] = pa.array(settings.selection.roles, pa.string()).take(assembly.roles[order])
    columns["person"] = _in_order_of_appearance(people[order])
    columns["stranger"] = pa.array(strangers[order])
    windows = pc.utf8_lpad(columns["window"].cast(pa.string()), 4, "0")
    columns["key"] = pc.binary_join_element_wise(
        columns["example"], columns["track"].cast(pa.string()), windows, "_"
    )
    index = pa.table(columns, INDEX)
    for header, values in extras.items():
        index = with_user_column(index, header, values.take(listed))

    rejected = rejected_list(rows, assembly.rejected)
    for name in ("fold", "split"):
        rejected = rejected.append_column(name, getattr(folds, name).take(rejected["row"]))
    return Tables(index, rejected.select(REJECTED.names), listed, folds, told_by)


def _in_order_of_appearance(people: np.ndarray) -> pa.Array:
    return pa.array(people, mask=people == NONE).dictionary_encode().indices.cast(pa.string())
