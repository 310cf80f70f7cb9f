"""A build's folds: by names while it plans, and by names and faces once it has extracted."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from pipelines.driver.options import BuildOptions
from pipelines.sources.source import Listing
from schemas.folds import FoldColumns, FoldRules, deal_folds
from schemas.manifest import Manifest, People


@dataclass(frozen=True, slots=True)
class Folds(FoldColumns):
    people: People
    person: pa.Array
    """An entry a sample, unlike the other arrays."""
    notes: tuple[str, ...]


def fold_rules(
    options: BuildOptions, listings: Sequence[Listing], previous: Manifest | None, stored: Sequence[pa.Table]
) -> FoldRules:
    """`stored` has the previous build's index and rejected list."""
    defaults = {listing.folds for listing in listings}
    allowed, refold = getattr(options, "allow_shared", None), getattr(options, "refold", False)
    return FoldRules(
        asked=options.folds,
        default=defaults.pop() if len(defaults) == 1 else None,
        keep_given=allowed == "people" or all(listing.shares_people for listing in listings),
        divide_files=allowed == "recordings",
        stored=() if refold else stored,
        stored_protocol=previous.protocol if previous and not refold else None,
    )


def assign(rows: pa.Table, rules: FoldRules, samples: pa.Table | None = None) -> Folds:
    """`rows` is as `deal_folds` takes it. `samples` has row (a position there), subject and descriptor."""
    dealt = deal_folds(rows, rules)
    named = not (rows if samples is None else samples)["subject"].null_count
    person = pa.nulls(0 if samples is None else samples.num_rows, pa.string())
    columns = dealt.protocol, dealt.count, dealt.fold, dealt.split, dealt.group, dealt.shares_people
    return Folds(*columns, "named" if named else "unknown", person, ())
