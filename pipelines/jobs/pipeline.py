"""Each job is one straight line over the URLs of bundles, which is all that every runner gets right."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from pipelines.jobs.options import parse_options, runner_name, runs_locally, silence
from schemas.errors import InputError

with silence():
    import apache_beam as beam
    from apache_beam.options.pipeline_options import DirectOptions, GoogleCloudOptions, PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

_THREADS_A_WORKER = 3
"""The local runner deals bundles out in turn. With spare threads, a free child takes the next."""


def run_pipeline(
    name: str, work: Callable[[str], None], bundles: Sequence[str], flags: Sequence[str], workers: int
) -> None:
    options = parse_options(flags) if flags else PipelineOptions([])
    local = runs_locally(options)
    try:
        with silence() if local else nullcontext():
            runner = _runner(name, options, min(workers * _THREADS_A_WORKER, len(bundles)))
            pipeline = beam.Pipeline(runner, options)
            pipeline | "Bundles" >> beam.Create(bundles) | name >> beam.Map(work)
            result = pipeline.run()
            with getattr(result, "client", nullcontext()):  # The Dask runner never closes its client.
                state = result.wait_until_finish()
    except Exception as error:
        cause = _users_error(error)
        if cause is None and local:
            raise
        words = str(cause or error).strip().rpartition("\n")[2].partition(" [while running")[0]
        raise InputError(
            f"The {name.lower()} job failed: {words} Finished work is kept for the next run."
        ) from error
    if state in ("FAILED", "CANCELLED"):
        raise InputError(
            f"The {name.lower()} job ended as {state}: see the runner's log. Finished work is kept."
        )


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
