"""A build from start to end."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pipelines import jobs
from pipelines.driver import guards, sharding
from pipelines.driver.assembly import Example, assemble
from pipelines.driver.commit import remove_superseded, write_tables
from pipelines.driver.lock import OutputLock, hold
from pipelines.driver.options import BuildOptions
from pipelines.driver.plan import Plan, make_plan
from pipelines.driver.previous import PreviousBuild, read_earlier, stored_sizes
from pipelines.driver.progress import Throughput, watch_progress
from pipelines.driver.results import ResultCache, write_bundles
from pipelines.driver.summary import describe_build, describe_plan
from pipelines.driver.tracks import write_track_list
from pipelines.jobs.extract import extract_bundle
from pipelines.jobs.files import Bundle
from pipelines.jobs.pack import Packed, pack_bundle
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import local_pool
from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import InputError
from schemas.manifest import MANIFEST, Manifest

_ROUNDS = 3
"""A job that ends with work missing, as when a cluster loses its scheduler's state, is run again."""
_CLUSTER_WORKERS = 64


def build_dataset(
    source: storage.Location | Sequence[storage.Location], output: storage.Location, **options: Any
) -> Dataset:
    """Build or rebuild a data set. The options are the fields of `BuildOptions`."""
    return build(make_request(source, output, **options))


def make_request(
    source: storage.Location | Sequence[storage.Location], output: storage.Location, **options: Any
) -> BuildOptions:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    files: Any = {
        name: storage.absolute(options[name]) for name in ("exclude", "predictor") if options.get(name)
    }
    return BuildOptions(tuple(map(storage.absolute, sources)), storage.absolute(output), **options | files)


def dry_run(request: BuildOptions) -> None:
    jobs.is_local(request.beam_options)
    _say(request, describe_plan(make_plan(request, read_earlier(request.output))))


def build(request: BuildOptions) -> Dataset:
    local, output = jobs.is_local(request.beam_options), request.output
    if storage.is_local(output) and os.path.isfile(output):
        raise InputError(f"--output {output} is a file. Name a folder.")
    with hold(output) as lock:
        earlier = read_earlier(output)
        plan = make_plan(request, earlier)
        guards.check_plan(request, plan, earlier)
        _say(request, describe_plan(plan))

        packed = sharding.packed_earlier(earlier, stored_sizes(output))
        cache = ResultCache(output, earlier, set(packed))
        tasks = cache.missing(plan)
        throughput = _extract(request, plan, cache, tasks, local) if tasks else Throughput()
        examples, rejected = assemble(plan, cache.results)
        guards.check_outcome(request, plan, earlier, examples, rejected)

        shards = sharding.plan_shards(examples, plan.settings)
        packed |= _pack(request, [shard for shard in shards if shard.path not in packed])
        dataset = _commit(
            output, write_tables(output, plan, shards, packed, rejected), examples, earlier, lock
        )
    _say(request, describe_build(dataset, examples, rejected, throughput, len(tasks)))
    return dataset


def _extract(
    request: BuildOptions, plan: Plan, cache: ResultCache, tasks: list[FileSpans], local: bool
) -> Throughput:
    workers = min(request.worker_count if local else request.workers or _CLUSTER_WORKERS, len(tasks))
    template = Bundle(request.output, "", plan.settings, request.stall_seconds, [])
    with (
        local_pool(request.output, workers, plan.settings.predictor) if local else nullcontext(),
        watch_progress(request.output, len(tasks), request.quiet) as throughput,
    ):
        for _ in range(_ROUNDS):
            jobs.run(
                "Extract",
                extract_bundle,
                write_bundles(tasks, template, workers),
                request.beam_options,
                workers,
            )
            cache.read_receipts()
            if not (tasks := cache.missing(plan)):
                return throughput
    raise InputError(_unseen(request.output))


def _pack(request: BuildOptions, shards: list[sharding.Shard]) -> dict[str, Packed]:
    for _ in range(_ROUNDS + 1):
        packed = sharding.read_packed(request.output, stored_sizes(request.output))
        if not (
            bundles := [sharding.write_bundle(request.output, s) for s in shards if s.path not in packed]
        ):
            return packed
        jobs.run("Pack", pack_bundle, bundles, request.beam_options, request.worker_count)
    raise InputError(_unseen(request.output))


def _commit(
    output: str, manifest: Manifest, examples: list[Example], earlier: PreviousBuild, lock: OutputLock
) -> Dataset:
    dataset, thumbnails = Dataset(output, manifest), set[str]()
    if manifest.settings.selection.every_face:
        written = earlier.manifest.track_list if earlier.manifest else None
        written, thumbnails = write_track_list(dataset, examples, written)
        dataset.manifest = manifest = replace(manifest, track_list=written)
    sizes = stored_sizes(output)
    if any(sizes.get(shard.path) != shard.size for shard in manifest.shards):
        raise InputError(f"A shard under {output} was removed during the build. Run the command again.")
    lock.check()
    storage.write(storage.join(output, MANIFEST), manifest.to_bytes())
    remove_superseded(output, {file.path for file in manifest.files} | thumbnails)
    return dataset


def _unseen(output: str) -> str:
    return f"The job ended, but its work is not under {output}. Give an output that all workers share."


def _say(request: BuildOptions, lines: Iterable[str]) -> None:
    if not request.quiet:
        print("\n".join(lines), flush=True)
