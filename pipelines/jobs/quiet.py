"""Keeps Beam's own log quiet, and leaves the host program's logging as it is."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


def _not_beams(record: logging.LogRecord) -> bool:
    return "apache_beam" not in record.pathname


@contextmanager
def quiet_beam() -> Iterator[None]:
    """Beam warns of optional packages, and logs the tracebacks of errors that it raises as well."""
    root, beam = logging.getLogger(), logging.getLogger("apache_beam")
    levels, fallback = (root.level, beam.level), None if root.handlers else logging.lastResort
    if fallback:  # Beam calls basicConfig, which would add a handler for good.
        root.addHandler(fallback)
    root.addFilter(_not_beams)  # Some of Beam logs through the root logger.
    beam.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        root.setLevel(levels[0])
        beam.setLevel(levels[1])
        root.removeFilter(_not_beams)
        if fallback:
            root.removeHandler(fallback)
