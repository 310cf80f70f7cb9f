"""A build from start to end."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow.compute as pc

from pipelines import jobs
from pipelines.driver import commit, guards, indexing, sharding
from pipelines.driver.assembly import check_distinct
from pipelines.driver.columns import give_back_memory
from pipelines.driver.extracting import FRUITLESS_ROUNDS, extract_missing, unseen_work
from pipelines.driver.lock import OutputLock, hold
from pipelines.driver.options import BuildOptions
from pipelines.driver.plan import make_plan
from pipelines.driver.previous import stored_sizes
from pipelines.driver.progress import Throughput
from pipelines.driver.results import ResultCache
from pipelines.driver.summary import describe_build
from pipelines.driver.tracks import write_track_list
from pipelines.jobs.pack import Packed, pack_bundle
from pipelines.jobs.running import withdraw_bundles
from pipelines.sources.source import Source
from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import InputError
from schemas.manifest import BACKUP, MANIFEST, Manifest
from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class _Extracted:
    """What packing needs. The listed sources are let go of, since they take as much room as the index."""

    settings: Settings
    tables: indexing.Tables
    packed: dict[str, Packed]
    throughput: Throughput
    remembered: dict[str, Any]
    """Fields of the manifest."""
    tracked: dict[int, Source]
    """The sources that tracks.csv lists, by their positions."""


def build_dataset(
    source: storage.Location | Sequence[storage.Location], output: storage.Location, **options: Any
) -> Dataset:
    """Build or rebuild a data set. The options are the fields of `BuildOptions`."""
    return build(make_options(source, output, **options))


def make_options(
    source: storage.Location | Sequence[storage.Location], output: storage.Location, **options: Any
) -> BuildOptions:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    files: Any = {
        name: storage.absolute(options[name])
        for name in ("exclude", "restore", "predictor")
        if options.get(name)
    }
    return BuildOptions(tuple(map(storage.absolute, sources)), storage.absolute(output), **options | files)


def dry_run(options: BuildOptions) -> None:
    jobs.check(options.beam_options)
    _say(options, make_plan(options, guarded=False).description)


def build(options: BuildOptions) -> Dataset:
    output = options.output
    jobs.is_local(options.beam_options)  # A wrong option is named before any work.
    if storage.is_local(output) and os.path.isfile(output):
        raise InputError(f"--output {output} is a file. Name a folder.")
    with hold(output) as lock:
        withdraw_bundles(output)
        extracted = _extract(options)
        dataset = _commit(output, _pack(options, extracted), extracted, lock)
    _say(options, describe_build(dataset, extracted.tables.folds, extracted.throughput))
    return dataset


def _extract(options: BuildOptions) -> _Extracted:
    plan = make_plan(options)
    check_distinct(plan)
    _say(options, plan.description)
    rows, settings, rules, exclusions = plan.listed.rows, plan.listed.settings, plan.rules, plan.exclusions
    packed = sharding.packed_earlier(plan.previous, stored_sizes(options.output))
    cache = ResultCache(plan.previous, packed, rows["work"])
    # An earlier job knew nothing of a new erasure, and earlier samples lack a restored track.
    cache.forget(set(exclusions.by_key), receipts_only=True)
    cache.forget({key for *_, key in plan.listed.in_files(exclusions.restored_media)}, receipts_only=False)
    assembly, throughput = extract_missing(options, plan, cache)
    given, rejected = (
        rows.select(["source"]).take(assembly.rows),
        indexing.rejected_list(rows, assembly.rejected),
    )
    guards.check_outcome(options, rows, given, rejected, plan.previous)

    remembered = {
        "excluded": tuple(sorted(exclusions.names)),
        "erasures": tuple(exclusions.erasures),
        "prefixes": plan.prefixes,
        "track_list": plan.previous.manifest and plan.previous.manifest.track_list,
    }
    tracked = dict(enumerate(plan.listed.sources)) if settings.selection.every_face else {}
    extras = indexing.user_columns(plan.listed.sources)
    del plan, given
    give_back_memory()
    tables = indexing.make_tables(rows, extras, assembly, cache, rules, settings)
    give_back_memory()
    return _Extracted(settings, tables, packed, throughput, remembered, tracked)


def _pack(options: BuildOptions, extracted: _Extracted) -> Dataset:
    """The data set, whole but for its manifest."""
    output, tables, packed = options.output, extracted.tables, extracted.packed
    shards, undone = list(sharding.plan_shards(tables.index, extracted.settings)), list[int]()
    while True:
        packed |= sharding.read_packed(output, stored_sizes(output))
        if not (missing := [shard for shard in shards if shard.path not in packed]):
            break
        if undone.count(len(missing)) == FRUITLESS_ROUNDS:
            raise unseen_work(output)
        undone.append(len(missing))
        bundles = sharding.write_bundles(output, tables.index, missing)
        jobs.run("Pack", pack_bundle, bundles, options.beam_options, options.worker_count)
    index = commit.as_packed(tables.index, shards, packed)
    manifest = Manifest(
        settings=extracted.settings,
        classes=tuple(sorted(pc.unique(index["label"]).drop_null().to_pylist())),
        protocol=tables.folds.protocol,
        folds=tables.folds.count,
        counts=commit.count(index, tables.rejected, len(tables.folds.group)),
        index=commit.write_table(output, "index", index),
        rejected=commit.write_table(output, "rejected", tables.rejected),
        shards=tuple(packed[shard.path].file for shard in shards),
        people=tables.people,
        shares_people=tables.folds.shares_people,
        **extracted.remembered,
    )
    return Dataset(output, manifest, (index, tables.rejected))


def _commit(output: str, dataset: Dataset, extracted: _Extracted, lock: OutputLock) -> Dataset:
    thumbnails = set[str]()
    if extracted.tracked:
        listed, written = extracted.tables.rows, dataset.manifest.track_list
        written, thumbnails = write_track_list(dataset, extracted.tracked, listed, written)
        dataset.manifest = replace(dataset.manifest, track_list=written)
    manifest, sizes = dataset.manifest, stored_sizes(output)
    if any(sizes.get(shard.path) != shard.size for shard in manifest.shards):
        raise InputError(f"A shard under {output} was removed during the build. Run the command again.")
    lock.check()
    for name in (MANIFEST, BACKUP):
        storage.write(storage.join(output, name), manifest.to_bytes())
    commit.remove_superseded(output, {file.path for file in manifest.files} | thumbnails)
    return dataset


def _say(options: BuildOptions, lines: Iterable[str]) -> None:
    if not options.quiet:
        print("\n".join(lines), flush=True)
