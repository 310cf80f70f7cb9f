"""Calls to a remote store, retried while its faults may pass."""

import time
from collections.abc import Callable
from typing import Any

import fsspec
import tenacity

from schemas.errors import InputError, StorageError
from schemas.urls import is_http, public, without_secrets

PATIENCE_SECONDS = 90
"""How long a call is retried after its first failure."""
REQUESTS_AT_ONCE = 32

_LASTING = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError, NotADirectoryError)


def call[T](url: str, action: Callable[[Any, str], T]) -> T:
    """Runs `action` with the URL's file system and its path there."""
    fs, path = _open(url)
    first_failure: list[float] = []

    def out_of_patience(_: tenacity.RetryCallState) -> bool:
        # Counted from the failure, or a long transfer that fails late would get no second try.
        first_failure[:] = first_failure or [time.monotonic()]
        return time.monotonic() - first_failure[0] >= PATIENCE_SECONDS

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=tenacity.wait_exponential(multiplier=0.2, max=5),
        stop=out_of_patience,
        reraise=True,
    )
    # The errors are not chained, since a client's own message may hold the URL's signature.
    try:
        return retrying(action, fs, path)
    except _LASTING as error:
        raise type(error)(without_secrets(f"{public(url)}: {error}")) from None
    except Exception as error:  # Each store's client has exception types of its own.
        cause = without_secrets(str(error)) or type(error).__name__
        raise StorageError(
            f"Can't reach {public(url)}: {cause}. Check the store and its credentials."
        ) from None


def _open(url: str) -> tuple[Any, str]:
    if is_http(url):
        from schemas.storage.http import StrictHttpFileSystem

        return StrictHttpFileSystem(), url
    options: dict[str, Any] = {"use_listings_cache": False}
    if url.startswith("s3://"):
        users = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": REQUESTS_AT_ONCE} | users
    try:
        fs, path = fsspec.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        raise InputError(without_secrets(f"Can't open {url}: {error}")) from None
    return fs, path


def _may_pass(error: BaseException) -> bool:
    lasting = isinstance(error, (*_LASTING, NotImplementedError)) or "Credentials" in type(error).__name__
    return isinstance(error, Exception) and not lasting
