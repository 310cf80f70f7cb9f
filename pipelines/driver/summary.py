"""What a build or a dry run tells the user."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pipelines.driver.assembly import Example
from pipelines.driver.guards import describe_rejected, some
from pipelines.driver.plan import Plan
from pipelines.driver.previous import IndexRow
from pipelines.driver.progress import Throughput
from pipelines.driver.tracks import TRACK_LIST
from schemas.dataset import Dataset

_FEW_FRAMES = 0.8
_PROTOCOLS = {
    "folds": "{} folds",
    "loso": "{} folds, leaving one subject out",
    "split": "the official split",
    "none": "one group of linked sources, which can't be cross-validated",
}


def describe_plan(plan: Plan) -> Iterator[str]:
    sources, settings = [row.source for row in plan.rows], plan.settings
    subjects = {name for source in sources for name in (source.subject, source.subject_b) if name}
    nameless = sum(source.subject is None for source in sources)
    colour = "grey" if settings.grey else "RGB"
    yield from plan.notes
    yield f"Profile:  {settings.profile}, {settings.size} px {colour}{', from crops' * settings.cropped}"
    yield f"Sources:  {len(sources):,}" + f", and {plan.left_out:,} excluded" * bool(plan.left_out)
    yield (
        f"Subjects: {len(subjects):,}"
        + f" ({some(subjects)})" * bool(subjects)
        + (f"; {nameless:,} sources name none, so scores won't be subject-independent" * bool(nameless))
    )
    yield f"Classes:  {_counts(source.label or '(unlabelled)' for source in sources)}"
    parts = _counts(row.split or row.fold or 0 for row in plan.rows)
    yield f"Folds:    {_PROTOCOLS[plan.protocol].format(plan.folds)}" + f" ({parts})" * (
        plan.protocol != "none"
    )


def describe_build(
    dataset: Dataset,
    examples: Sequence[Example],
    rejected: Sequence[IndexRow],
    throughput: Throughput,
    extracted: int,
) -> Iterator[str]:
    counts, shards = dataset.manifest.counts, dataset.manifest.shards
    yield (
        f"Decoded:  {throughput.frames:,} frames of {extracted:,} files "
        f"in {throughput.seconds:.1f} s, {throughput.rate}"
        if extracted
        else "Decoded:  nothing, as all the work was done already"
    )
    yield (
        f"Stored:   {counts.examples:,} examples, {counts.samples:,} samples and {counts.frames:,} frames "
        f"in {len(shards):,} shards ({sum(shard.size for shard in shards) / 1e6:,.1f} MB) at {dataset.url}"
    )
    firsts = [(example.row, example.samples[0][1].info) for example in examples]
    if not dataset.settings.selection.every_face:
        if thin := {f"{row.source.name} ({p.coverage:.0%})" for row, p in firsts if p.coverage < _FEW_FRAMES}:
            yield f"Few frames kept, as the face is often out of view: {some(thin)}"
        if rivals := {row.source.name for row, info in firsts if info.rival}:
            yield f"Another person was nearly the main face: {some(rivals)}"
    else:
        yield f"Tracks:   name and label them in {TRACK_LIST} there, then give that table as --source"
    if copies := len(firsts) - len({info.content_hash for _, info in firsts}):
        yield f"Copies:   {copies:,} with the same pixels as another example" + _leaks(examples)
    yield f"Rejected: {len(rejected):,}"
    yield from describe_rejected(rejected)
    yield f"Look at it with: python -m pipelines.report {shlex.quote(dataset.url)} --output report.html"


def _leaks(examples: Sequence[Example]) -> str:
    hashes = [(example.row.split, example.samples[0][1].info.content_hash) for example in examples]
    trained = {content for split, content in hashes if split == "train"}
    leaked = [split for split, content in hashes if split not in (None, "train") and content in trained]
    return (
        f"; with a copy in train: {_counts(leaked)}" * bool(leaked)
        + ". Training leaves out copies of its tests"
    )


def _counts(names: Iterable[str | int | None]) -> str:
    counts = sorted(Counter(names).items(), key=lambda item: (isinstance(item[0], str), item[0] or 0))
    shown = ", ".join(f"{name}: {count:,}" for name, count in counts[:30])
    return shown + ", ..." * (len(counts) > 30)
