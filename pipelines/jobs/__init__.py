"""The Beam jobs. No other package imports Beam, and this one only once there is work for it."""

from collections.abc import Callable, Sequence

Step = Callable[[str, bytes], None]
"""What a worker does with a bundle, given its URL and the key that unseals it."""


def is_local(flags: Sequence[str]) -> bool:
    """Whether Beam's options leave the work on this machine. Raises InputError on a wrong one."""
    if not flags:
        return True
    from pipelines.jobs.options import parse_options, runs_locally

    return runs_locally(parse_options(flags))


def check(flags: Sequence[str]) -> None:
    """For a dry run: reads the options, and builds and serialises the pipeline, but reaches no cluster."""
    if not is_local(flags):
        from pipelines.jobs.extract import extract_bundle
        from pipelines.jobs.pipeline import serialise_pipeline

        serialise_pipeline(extract_bundle)


def run(name: str, step: Step, bundles: Sequence[str], flags: Sequence[str], workers: int) -> None:
    """Have the runner call `step` for each bundle. Where a worker was lost, some may be left undone."""
    from pipelines.jobs.pipeline import run_pipeline

    run_pipeline(name, step, bundles, flags, workers)
