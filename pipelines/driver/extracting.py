"""Runs the extract job until every row has samples or a reason.

A long file takes two rounds: the first finds where to cut it, and the second shares out its stretches.
"""

from contextlib import ExitStack

from pipelines import jobs
from pipelines.driver.assembly import Assembly, assemble
from pipelines.driver.bundling import Wanted, write_bundles
from pipelines.driver.options import BuildOptions
from pipelines.driver.plan import Plan
from pipelines.driver.progress import Throughput, watch_progress
from pipelines.driver.results import ResultCache
from pipelines.jobs.extract import extract_bundle
from pipelines.jobs.files import Bundle
from pipelines.workers.pool import local_pool
from pipelines.workers.sharing import SMALLEST_CUT_BYTES
from schemas.errors import InputError

FRUITLESS_ROUNDS = 3
"""A job that ends with nothing done, as when a cluster loses its scheduler's state, is run so often."""
_CLUSTER_WORKERS = 64


def extract_missing(options: BuildOptions, plan: Plan, cache: ResultCache) -> tuple[Assembly, Throughput]:
    output, local = options.output, jobs.is_local(options.beam_options)
    workers = options.worker_count if local else options.workers or _CLUSTER_WORKERS
    template = Bundle(output, "", plan.listed.settings, options.stall_seconds, [])
    total, states = Throughput(), list[tuple[int, ...]]()
    with ExitStack() as stack:
        while (assembly := assemble(plan, cache)).missing.any():
            wanted = Wanted(plan, cache, assembly.missing)
            if wanted.joined:
                continue
            if local and not states:
                ready = min(workers, max(wanted.count, wanted.size // (8 * SMALLEST_CUT_BYTES)))
                stack.enter_context(local_pool(output, workers, template.settings, ready))
            states.append((int(assembly.missing.sum()), wanted.count, len(cache.cuts)))
            if states.count(states[-1]) > FRUITLESS_ROUNDS:
                raise unseen_work(output)
            total.files = total.files or wanted.files
            busy = min(workers, wanted.count)
            with watch_progress(output, wanted.count, options.quiet) as throughput:
                jobs.run(
                    "Extract",
                    extract_bundle,
                    write_bundles(wanted, template, busy),
                    options.beam_options,
                    busy,
                )
            total.frames, total.seconds = total.frames + throughput.frames, total.seconds + throughput.seconds
            cache.read_receipts()
    return assembly, total


def unseen_work(output: str) -> InputError:
    return InputError(
        f"The job ended, but its work is not under {output}. Give an output that all workers share."
    )
