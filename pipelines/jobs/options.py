"""Beam's own options, read strictly."""

import argparse
import difflib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from schemas.errors import InputError


@contextmanager
def silence() -> Iterator[None]:
    """Beam warns of optional packages, and logs the tracebacks of errors that it raises as well."""
    root, before = logging.getLogger(), logging.root.manager.disable
    handlers = root.handlers[:]
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)
        root.handlers[:] = handlers


with silence():
    from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

_LOCAL = ("fnapi", "direct")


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
    return PipelineOptions(list(flags))


def runner_name(options: Any) -> str:
    """In lower case, without its package or the word runner."""
    name: str = options.view_as(StandardOptions).runner or "fnapi"
    return name.rpartition(".")[2].lower().removesuffix("runner")


def runs_locally(options: Any) -> bool:
    return runner_name(options) in _LOCAL
