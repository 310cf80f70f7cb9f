"""The failures that a user can mend, and how commands report them."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from schemas.urls import without_secrets


class InputError(Exception):
    """A mistake in what the user gave. The message names the cause and the fix."""


class DamagedDataError(InputError):
    """A stored file is missing, short or altered."""


class RebuiltError(DamagedDataError):
    """A file is gone because a later build superseded it."""


class StorageError(InputError):
    """A store kept failing after retries."""


@contextmanager
def command_errors() -> Iterator[None]:
    """Wrap a command: one message and exit code 2 in place of a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A name that it can't show must not end the command.
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
    except (InputError, OSError) as error:
        print(without_secrets(f"error: {error}"), file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to go on.", file=sys.stderr)
        raise SystemExit(130) from None
