"""Beam's own options, read strictly."""

import argparse
import difflib
import importlib.metadata
import sys
from collections.abc import Sequence
from typing import Any

from pipelines.jobs.quiet import quiet_beam
from schemas.errors import InputError

with quiet_beam():
    from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

_LOCAL = ("fnapi", "direct")


class ClusterOptions(PipelineOptions):  # type: ignore[misc]
    """Beam finds every subclass, so these are read with its own."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--worker_sdk",
            help="the workers' Python and Beam, such as 3.14:2.79.0, which must be the driver's",
        )
        add(
            "--lost_worker_seconds", type=float, default=300, help="resubmit a job that is silent for so long"
        )
        # Flink's own, which Beam's Python SDK learns of only from a job server.
        add("--number_of_execution_retries", type=int)
        add("--execution_retry_delay", type=int)


def parse_options(flags: Sequence[str]) -> Any:
    if any("dask" in flag.lower() for flag in flags):
        try:
            import apache_beam.runners.dask.dask_runner  # noqa: F401  (It defines the --dask options.)
            import distributed  # noqa: F401
        except ImportError as error:
            raise InputError("Dask is not installed. Install faceshards with its `dask` extra.") from error
    parsers: list[argparse.ArgumentParser] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    parsers[0].allow_abbrev = False
    if unknown := parsers[0].parse_known_args(flags)[1]:
        near = difflib.get_close_matches(unknown[0], parsers[0]._option_string_actions, 1, 0.8)
        hint = f"Did you mean {near[0]}?" if near else "See --help."
        raise InputError(f"{unknown[0]} is not an option of this command or of Beam. {hint}")
    options = PipelineOptions(list(flags))
    ours = f"{sys.version_info.major}.{sys.version_info.minor}:{importlib.metadata.version('apache-beam')}"
    if (theirs := options.view_as(ClusterOptions).worker_sdk) not in (None, ours):
        raise InputError(
            f"The workers have Python and Beam {theirs}, and this driver has {ours}, so they would fail once "
            "started. Install the driver with constraints.txt, or run it from the worker image."
        )
    return options


def runner_name(options: Any) -> str:
    """In lower case, without its package or the word runner."""
    name: str = options.view_as(StandardOptions).runner or "fnapi"
    return name.rpartition(".")[2].lower().removesuffix("runner")


def runs_locally(options: Any) -> bool:
    return runner_name(options) in _LOCAL
