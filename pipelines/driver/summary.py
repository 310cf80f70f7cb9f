"""What a build or a dry run tells the user."""

import heapq
import shlex
from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.driver.columns import is_in, rows_of
from pipelines.driver.listed import Listed
from pipelines.driver.progress import Throughput
from pipelines.driver.tracks import TRACK_LIST
from pipelines.people.findings import count_divided, names_of_one_person
from schemas.dataset import Dataset
from schemas.folds import FoldColumns
from schemas.reasons import REMEDIES

_SHOWN = 5
_FEW_FRAMES = 0.8
_PROTOCOLS = {
    "folds": "{} folds",
    "loso": "{} folds, leaving one subject out",
    "split": "the official split",
    "none": "one group of linked sources, which can't be cross-validated",
}


def describe_plan(listed: Listed, folds: FoldColumns, excluded: int, files: Collection[str]) -> Iterator[str]:
    """So many sources are `excluded`, in these `files`."""
    rows, settings = listed.rows, listed.settings
    subjects = {
        name for column in ("subject", "subject_b") for name in pc.unique(rows[column]).to_pylist() if name
    }
    nameless = rows["subject"].null_count
    colour = "grey" if settings.grey else "RGB"
    yield f"Profile:  {settings.profile}, {settings.size} px {colour}{', from crops' * settings.cropped}"
    yield f"Sources:  {rows.num_rows:,}" + f", and {excluded:,} excluded ({some(files)})" * bool(excluded)
    yield (
        f"Subjects: {len(subjects):,}"
        + f" ({some(subjects)})" * bool(subjects)
        + f"; {nameless:,} sources name none, so their faces will tell people apart" * bool(nameless)
    )
    yield f"Classes:  {_counts(rows['label'].fill_null('(unlabelled)'))}"
    yield f"Folds:    {describe_folds(folds)}"


def describe_folds(folds: FoldColumns) -> str:
    parts = f" ({_counts(folds.split if folds.protocol == 'split' else folds.fold)})"
    shared = ", sharing people or recordings" * folds.shares_people
    return _PROTOCOLS[folds.protocol].format(folds.count) + parts * (folds.protocol != "none") + shared


def describe_build(dataset: Dataset, folds: FoldColumns, throughput: Throughput) -> Iterator[str]:
    counts, shards, index = dataset.manifest.counts, dataset.manifest.shards, dataset.index
    yield (
        f"Decoded:  {throughput.frames:,} frames of {throughput.files:,} files "
        f"in {throughput.seconds:.1f} s, {throughput.rate}"
        if throughput.files
        else "Decoded:  nothing, as all the work was done already"
    )
    yield (
        f"Stored:   {counts.examples:,} examples, {counts.samples:,} samples and {counts.frames:,} frames "
        f"in {len(shards):,} shards ({sum(shard.size for shard in shards) / 1e6:,.1f} MB) at {dataset.url}"
    )
    if dataset.settings.selection.every_face:
        yield f"Tracks:   name and label them in {TRACK_LIST} there, and build again"
    else:
        if thin := _sources(index, pc.less(index["coverage"], _FEW_FRAMES), "coverage", "{:.0%}"):
            yield f"Few frames kept, as the face is often out of view: {thin}"
        if rivals := _sources(index, index["rival"]):
            yield f"Another person was nearly the main face: {rivals}"
    if damaged := _sources(index, pc.greater(index["frames_lost"], 0), "frames_lost", "{:,} lost"):
        yield f"Some frames would not decode, and the others are kept: {damaged}"
    yield from _people(dataset, folds)
    yield from _copies(index)
    yield f"Rejected: {dataset.rejected.num_rows:,}"
    yield from describe_rejected(dataset.rejected)
    yield f"Look at it with: python -m pipelines.report {shlex.quote(dataset.url)} --output report.html"


def describe_rejected(rejected: pa.Table) -> Iterator[str]:
    for found in sorted(pc.value_counts(rejected["reason"]).to_pylist(), key=lambda found: -found["counts"]):
        reason, count = found["values"], found["counts"]
        yield f"  {reason} ({count:,}): {REMEDIES[reason]}"
        for source, detail in rows_of(
            rejected.filter(pc.field("reason") == reason)[:_SHOWN], "source", "detail"
        ):
            yield f"    {source}: {detail}"
        if count > _SHOWN:
            yield f"    and {count - _SHOWN:,} more"


def some(names: Collection[str]) -> str:
    return ", ".join(heapq.nsmallest(_SHOWN, names)) + f" and {len(names) - _SHOWN:,} more" * (
        len(names) > _SHOWN
    )


def _people(dataset: Dataset, folds: FoldColumns) -> Iterator[str]:
    index, twins = dataset.index, names_of_one_person(dataset.index)
    if dataset.manifest.people == "unknown":
        yield "People:   too many faces are too small to tell apart, so scores won't be subject-independent"
    elif dataset.manifest.people == "face":
        yield f"People:   about {pc.count_distinct(index['person']).as_py():,}, told apart by face"
    if twins:
        yield f"These names seem to be one person: {some([' = '.join(names) for names in twins])}"
    if strangers := _sources(index, index["stranger"]):
        yield f"The face doesn't seem to be its subject's: {strangers}"
    if divided := count_divided(index):
        yield (
            f"{divided:,} people seem to be on both sides of a split, and results will count their examples. "
            "For folds that keep them apart, pass --refold, with --folds if the split is your own"
        )
    if twins or dataset.manifest.people == "face":
        yield f"Folds:    by face too, {describe_folds(folds)}"


def _copies(index: pa.Table) -> Iterator[str]:
    columns = index.select(["example", "content_hash", "split"]).group_by("example", use_threads=False)
    firsts = columns.aggregate([("content_hash", "first"), ("split", "first")])
    hashes, splits = firsts["content_hash_first"], firsts["split_first"].fill_null("train")
    if copies := len(hashes) - pc.count_distinct(hashes).as_py():
        trained = pc.equal(splits, "train")
        leaked = splits.filter(pc.and_(pc.invert(trained), is_in(hashes, hashes.filter(trained))))
        yield (
            f"Copies:   {copies:,} with the same pixels as another example"
            + f"; with a copy in train: {_counts(leaked)}" * bool(len(leaked))
            + ". Training leaves out copies of its tests"
        )


def _sources(index: pa.Table, chosen: pa.ChunkedArray, column: str = "source", form: str = "") -> str:
    rows = rows_of(index.select(list({"source", column})).filter(chosen), "source", column)
    return some({f"{source} ({form.format(value)})" if form else source for source, value in rows})


def _counts(names: pa.ChunkedArray) -> str:
    counts = sorted((found["values"], found["counts"]) for found in pc.value_counts(names).to_pylist())
    return ", ".join(f"{name}: {count:,}" for name, count in counts[:30]) + ", ..." * (len(counts) > 30)
