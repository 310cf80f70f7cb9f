"""Each job is one straight line over the URLs of bundles, which is all that every runner gets right."""

import functools
import importlib.metadata
import uuid
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

from pipelines.jobs import Step, sealing
from pipelines.jobs.cluster import run_on_cluster
from pipelines.jobs.options import ClusterOptions, parse_options, runner_name, runs_locally
from pipelines.jobs.quiet import quiet_beam
from pipelines.workers.errors import WorkerBug
from schemas.errors import InputError

with quiet_beam():
    import apache_beam as beam
    from apache_beam.options.pipeline_options import DirectOptions, GoogleCloudOptions, PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

_THREADS_A_WORKER = 3
"""The local runner deals bundles out in turn. With spare threads, a free child takes the next."""


def run_pipeline(name: str, step: Step, bundles: Sequence[str], flags: Sequence[str], workers: int) -> None:
    options = parse_options(flags) if flags else PipelineOptions([])
    local = runs_locally(options)
    try:
        with quiet_beam() if local else nullcontext():
            runner = _runner(name, options, min(workers * _THREADS_A_WORKER, len(bundles)))
            pipeline = _pipeline(name, step, bundles, runner, options)
            if local:
                state = pipeline.run().wait_until_finish()
            else:
                state = run_on_cluster(pipeline, bundles, options.view_as(ClusterOptions).lost_worker_seconds)
    except Exception as error:
        cause = _users_error(error)
        if WorkerBug.__name__ in repr(error) or (cause is None and local):
            raise
        words = str(cause or error).strip().rpartition("\n")[2].partition(" [while running")[0]
        raise InputError(
            f"The {name.lower()} job failed: {words} Finished work is kept for the next run."
        ) from error
    if state in ("FAILED", "CANCELLED"):
        raise InputError(
            f"The {name.lower()} job ended as {state}: see the runner's log. Finished work is kept."
        )


def serialise_pipeline(step: Step) -> None:
    with quiet_beam():
        _pipeline("Check", step, ["first", "second"], FnApiRunner(), PipelineOptions([])).to_runner_api()


def _pipeline(name: str, step: Step, bundles: Sequence[str], runner: Any, options: Any) -> Any:
    """`Create` ends in a reshuffle, which spreads the bundles over the workers."""
    pipeline = beam.Pipeline(runner, options)
    run = functools.partial(_run_step, step, sealing.KEY, _version())
    pipeline | "Bundles" >> beam.Create(bundles, reshuffle=True) | name >> beam.Map(run)
    return pipeline


def _run_step(step: Step, key: bytes, drivers_version: str, url: str) -> None:
    if _version() != drivers_version:
        raise InputError(
            f"A worker has faceshards {_version()}, and the driver {drivers_version}. Make them equal."
        )
    with suppress(InterruptedError):
        step(url, key)


@functools.cache
def _version() -> str:
    return importlib.metadata.version("faceshards")


def _runner(name: str, options: Any, threads: int) -> Any:
    """None leaves the choice to Beam."""
    if runs_locally(options):
        # DirectRunner would download Prism, and the multi-process mode opens ports and can hang.
        direct = options.view_as(DirectOptions)
        direct.direct_running_mode, direct.direct_num_workers = "in_memory", threads
        return FnApiRunner()
    if runner_name(options) == "dask":
        from apache_beam.runners.dask.dask_runner import DaskOptions, DaskRunner

        dask = options.view_as(DaskOptions)
        if dask.partition_size is None and dask.npartitions is None:
            dask.partition_size = 1
        return DaskRunner()
    cloud = options.view_as(GoogleCloudOptions)
    cloud.job_name = f"{cloud.job_name or 'faceshards'}-{name.lower()}-{uuid.uuid4().hex[:8]}"
    return None


def _users_error(error: BaseException | None) -> BaseException | None:
    while error is not None and not isinstance(error, InputError | OSError):
        error = error.__cause__ or error.__context__
    return error
