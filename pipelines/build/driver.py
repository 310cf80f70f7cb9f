"""A build from start to end."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pipelines import jobs
from pipelines.build import guards, packing
from pipelines.build.assembly import Example, assemble
from pipelines.build.children import local_crew
from pipelines.build.commit import remove_superseded, write_tables
from pipelines.build.earlier import Earlier, read_earlier, stored_sizes
from pipelines.build.extract import extract_order
from pipelines.build.lease import Lease, hold
from pipelines.build.ledger import Ledger, write_orders
from pipelines.build.plan import Plan, make_plan
from pipelines.build.progress import Tally, watch_progress
from pipelines.build.request import Request
from pipelines.build.summary import describe_build, describe_plan
from pipelines.build.tracks import write_track_list
from pipelines.build.work import Order, Task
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
    """Build or rebuild a data set. The options are those of `python -m pipelines.run`, as in `Request`."""
    return build(make_request(source, output, **options))


def make_request(
    source: storage.Location | Sequence[storage.Location], output: storage.Location, **options: Any
) -> Request:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    files: Any = {
        name: storage.absolute(options[name]) for name in ("exclude", "predictor") if options.get(name)
    }
    return Request(tuple(map(storage.absolute, sources)), storage.absolute(output), **options | files)


def dry_run(request: Request) -> None:
    jobs.is_local(request.beam_options)
    _say(request, describe_plan(make_plan(request, read_earlier(request.output))))


def build(request: Request) -> Dataset:
    local, output = jobs.is_local(request.beam_options), request.output
    if storage.is_local(output) and os.path.isfile(output):
        raise InputError(f"--output {output} is a file. Name a folder.")
    with hold(output) as lease:
        earlier = read_earlier(output)
        plan = make_plan(request, earlier)
        guards.check_plan(request, plan, earlier)
        _say(request, describe_plan(plan))

        packed = packing.packed_earlier(earlier, stored_sizes(output))
        ledger = Ledger(output, earlier, set(packed))
        tasks = ledger.missing(plan)
        tally = _extract(request, plan, ledger, tasks, local) if tasks else Tally()
        examples, rejected = assemble(plan, ledger.results)
        guards.check_outcome(request, plan, earlier, examples, rejected)

        shards = packing.plan_shards(examples, plan.settings)
        packed |= _pack(request, [shard for shard in shards if shard.path not in packed])
        dataset = _commit(
            output, write_tables(output, plan, shards, packed, rejected), examples, earlier, lease
        )
    _say(request, describe_build(dataset, examples, rejected, tally, len(tasks)))
    return dataset


def _extract(request: Request, plan: Plan, ledger: Ledger, tasks: list[Task], local: bool) -> Tally:
    workers = min(request.worker_count if local else request.workers or _CLUSTER_WORKERS, len(tasks))
    template = Order(request.output, "", plan.settings, request.stall_seconds, [])
    with (
        local_crew(request.output, workers, plan.settings.predictor) if local else nullcontext(),
        watch_progress(request.output, len(tasks), request.quiet) as tally,
    ):
        for _ in range(_ROUNDS):
            jobs.run(
                "Extract",
                extract_order,
                write_orders(tasks, template, workers),
                request.beam_options,
                workers,
            )
            ledger.read_receipts()
            if not (tasks := ledger.missing(plan)):
                return tally
    raise InputError(_unseen(request.output))


def _pack(request: Request, shards: list[packing.Shard]) -> dict[str, packing.Packed]:
    for _ in range(_ROUNDS + 1):
        packed = packing.read_packed(request.output, stored_sizes(request.output))
        if not (orders := [packing.write_order(request.output, s) for s in shards if s.path not in packed]):
            return packed
        jobs.run("Pack", packing.pack_order, orders, request.beam_options, request.worker_count)
    raise InputError(_unseen(request.output))


def _commit(
    output: str, manifest: Manifest, examples: list[Example], earlier: Earlier, lease: Lease
) -> Dataset:
    dataset, thumbnails = Dataset(output, manifest), set[str]()
    if manifest.settings.faces != "main":
        written = earlier.manifest.track_list if earlier.manifest else None
        written, thumbnails = write_track_list(dataset, examples, written)
        dataset.manifest = manifest = replace(manifest, track_list=written)
    sizes = stored_sizes(output)
    if any(sizes.get(shard.path) != shard.size for shard in manifest.shards):
        raise InputError(f"A shard under {output} was removed during the build. Run the command again.")
    lease.check()
    storage.write(storage.join(output, MANIFEST), manifest.to_bytes())
    remove_superseded(output, {file.path for file in manifest.files} | thumbnails)
    return dataset


def _unseen(output: str) -> str:
    return f"The job ended, but its work is not under {output}. Give an output that all workers share."


def _say(request: Request, lines: Iterable[str]) -> None:
    if not request.quiet:
        print("\n".join(lines), flush=True)
