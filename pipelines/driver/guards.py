"""What a build refuses to do unless it is told to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from pipelines.driver.assembly import Example
from pipelines.driver.options import BuildOptions
from pipelines.driver.plan import Plan
from pipelines.driver.previous import IndexRow, PreviousBuild
from schemas.errors import InputError
from schemas.reasons import REMEDIES

_SHOWN = 5


def check_plan(request: BuildOptions, plan: Plan, earlier: PreviousBuild) -> None:
    if earlier.manifest is None:
        return
    old, new = asdict(earlier.manifest.settings), asdict(plan.settings)
    if old != new and not request.replace:
        names = ["profile"] if old["profile"] != new["profile"] else [n for n in old if old[n] != new[n]]
        changes = ", ".join(f"{name} {old[name]} (now {new[name]})" for name in names)
        raise InputError(
            f"{request.output} was built with {changes}. Give the same settings or another --output, "
            "or pass --replace to extract everything again."
        )
    listed = {name for row in plan.rows for name in (row.source.name, row.media)}
    gone = (row for row in _unexcluded(earlier, plan) if listed.isdisjoint((row["source"], row["media"])))
    _check_drop(request, {row["source"] for row in gone}, "are no longer listed")


def check_outcome(
    request: BuildOptions,
    plan: Plan,
    earlier: PreviousBuild,
    examples: Sequence[Example],
    rejected: Sequence[IndexRow],
) -> None:
    if rejected and (not examples or len(rejected) > request.max_rejected * len(plan.rows)):
        limit = f", more than --max-rejected {request.max_rejected:g} allows" if examples else ""
        fix = "Mend them or raise --max-rejected" if examples else "Mend them"
        raise InputError(
            f"{len(rejected):,} of {len(plan.rows):,} sources gave no sample{limit}.\n"
            + "".join(f"{line}\n" for line in describe_rejected(rejected))
            + f"{fix}, and run the command again: the finished work is kept."
        )
    if rejected:
        failing = {row["example"] for row in rejected}
        failing |= {row["source"] for row in rejected} - {example.row.source.name for example in examples}
        lost = {
            row["source"] for row in _unexcluded(earlier, plan) if failing & {row["example"], row["source"]}
        }
        reasons = {row["source"]: row["reason"] for row in rejected}
        _check_drop(request, {f"{source} ({reasons[source]})" for source in lost}, "now fail")


def describe_rejected(rejected: Sequence[IndexRow]) -> Iterable[str]:
    for reason, count in Counter(row["reason"] for row in rejected).most_common():
        yield f"  {reason} ({count:,}): {REMEDIES[reason]}"
        for row in [row for row in rejected if row["reason"] == reason][:_SHOWN]:
            yield f"    {row['source']}: {row['detail']}"
        if count > _SHOWN:
            yield f"    and {count - _SHOWN:,} more"


def some(names: Iterable[str]) -> str:
    names = sorted(names)
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")


def _unexcluded(earlier: PreviousBuild, plan: Plan) -> Iterable[IndexRow]:
    return (
        row
        for row in earlier.index
        if not plan.exclusions.covers(row["example"], row["source"], [row["track"]])
    )


def _check_drop(request: BuildOptions, sources: set[str], why: str) -> None:
    if sources and not request.allow_drop:
        raise InputError(
            f"{request.output} holds samples of sources that {why}: {some(sources)}. "
            "Restore them, or pass --allow-drop to drop their samples."
        )
