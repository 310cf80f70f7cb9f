"""The Beam jobs. No other package imports Beam, and this one only once there is work for it."""

from collections.abc import Callable, Sequence


def is_local(flags: Sequence[str]) -> bool:
    """Whether Beam's options leave the work on this machine. Raises InputError on a misspelt one."""
    if not flags:
        return True
    from pipelines.jobs.options import parse_options, runs_locally

    return runs_locally(parse_options(flags))


def run(
    name: str, work: Callable[[str], None], bundles: Sequence[str], flags: Sequence[str], workers: int
) -> None:
    """Have the runner call `work` with the URL of each bundle."""
    from pipelines.jobs.pipeline import run_pipeline

    run_pipeline(name, work, bundles, flags, workers)
