"""A build's folds: by names while it plans, and by names and faces once it has extracted."""

from collections.abc import Sequence

import pyarrow as pa

from pipelines.driver.options import BuildOptions
from pipelines.driver.previous import PreviousBuild
from pipelines.people.grouping import FaceGroups
from pipelines.sources.source import Listing
from schemas.folds import FoldColumns, FoldRules, deal_folds

_STORED = ("source", "media", "track", "subject", "fold")


def fold_rules(options: BuildOptions, listings: Sequence[Listing], previous: PreviousBuild) -> FoldRules:
    defaults = {listing.folds for listing in listings}
    stored = [
        table.select([name for name in _STORED if name in table.column_names])
        for table in (previous.index, previous.rejected)
    ]
    keeps = previous.manifest is not None and not options.refold
    return FoldRules(
        asked=options.folds,
        default=defaults.pop() if len(defaults) == 1 else None,
        keep_given=options.allow_shared == "people" or all(listing.shares_people for listing in listings),
        divide_files=options.allow_shared == "recordings",
        stored=stored if keeps else (),
        stored_protocol=previous.manifest.protocol if previous.manifest and keeps else None,
    )


def plan_folds(rows: pa.Table, rules: FoldRules) -> FoldColumns:
    """It stops a build early where the names alone make the folds impossible."""
    return deal_folds(rows, rules, lambda groups, *_: groups)


def final_folds(rows: pa.Table, rules: FoldRules, faces: FaceGroups) -> FoldColumns:
    return deal_folds(rows, rules, faces.regroup if faces.known and not rules.keep_given else None)
