"""What a build refuses to do unless it is told to."""

from collections.abc import Iterable
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.driver.columns import is_in, rows_of
from pipelines.driver.listed import Listed
from pipelines.driver.options import BuildOptions
from pipelines.driver.previous import PreviousBuild
from pipelines.driver.summary import describe_rejected, some
from schemas.errors import InputError


def check_plan(options: BuildOptions, listed: Listed, previous: PreviousBuild, erased: set[str]) -> None:
    """`erased` are the stored examples that are excluded."""
    if previous.manifest is None:
        return
    old, new = asdict(previous.manifest.settings), asdict(listed.settings)
    if old != new and not options.replace:
        names = ["profile"] if old["profile"] != new["profile"] else [n for n in old if old[n] != new[n]]
        changes = ", ".join(f"{name} {old[name]} (now {new[name]})" for name in names)
        raise InputError(
            f"{options.output} was built with {changes}. Give the same settings or another --output, "
            "or pass --replace to extract everything again."
        )
    index = previous.index
    kept = is_in(index["source"], listed.rows["source"]) | is_in(index["media"], listed.rows["media"])
    gone = index["source"].filter(~(kept | is_in(index["example"], erased)))
    _check_drop(options, pc.unique(gone).to_pylist(), "are no longer listed")


def check_outcome(
    options: BuildOptions, rows: pa.Table, given: pa.Table, rejected: pa.Table, previous: PreviousBuild
) -> None:
    """`given` has the source of each of the listed `rows` that gave a sample."""
    failed = rejected.filter(pc.not_equal(rejected["reason"], "excluded"))
    if not given.num_rows or failed.num_rows > options.max_rejected * rows.num_rows:
        limit = f", more than --max-rejected {options.max_rejected:g} allows" if given.num_rows else ""
        fix = "Mend them or raise --max-rejected" if given.num_rows else "Mend them"
        raise InputError(
            f"{rejected.num_rows:,} of {rows.num_rows:,} sources gave no sample{limit}.\n"
            + "".join(f"{line}\n" for line in describe_rejected(rejected))
            + f"{fix}, and run the command again: the finished work is kept."
        )
    index = previous.index
    was_stored = is_in(failed["source"], index["source"]) | is_in(failed["media"], index["media"])
    lost = is_in(failed["example"], index["example"]) | (
        was_stored & ~is_in(failed["source"], given["source"])
    )
    names = {f"{source} ({reason})" for source, reason in rows_of(failed.filter(lost), "source", "reason")}
    _check_drop(options, names, "now fail")


def _check_drop(options: BuildOptions, sources: Iterable[str], why: str) -> None:
    if (sources := list(sources)) and not options.allow_drop:
        raise InputError(
            f"{options.output} holds samples of sources that {why}: {some(sources)}. "
            "Restore them, or pass --allow-drop to drop their samples."
        )
