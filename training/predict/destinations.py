"""Where a command may write: never over an input, nor over a file that it didn't write itself."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from schemas import storage
from schemas.errors import InputError

_PEEK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Destination:
    option: str
    url: str
    suffix: str
    is_ours: Callable[[bytes], bool]
    """Given the start of a file that is already there, or its end if `marked_at_end`."""
    marked_at_end: bool = False


def check_destinations(destinations: Sequence[Destination], inputs: Iterable[str]) -> None:
    for one, other in combinations(destinations, 2):
        if same_file(one.url, other.url):
            raise InputError(f"{one.option} and {other.option} are one file, {one.url}. Give each its own.")
    for destination in destinations:
        option, url = destination.option, destination.url
        if not url.lower().endswith(destination.suffix):
            raise InputError(f"The name given for {option} must end in {destination.suffix}, unlike {url}.")
    existing = [destination for destination in destinations if storage.exists(destination.url)]
    for url in inputs if existing else ():
        for destination in existing:
            if same_file(url, destination.url):
                raise InputError(
                    f"{destination.url} is an input, and would be overwritten. "
                    f"Give {destination.option} another name."
                )
    for destination in existing:
        if not _replaceable(destination):
            raise InputError(
                f"{destination.url} exists, and this command didn't write it as it is. "
                f"Give {destination.option} another name, or delete it first."
            )


def same_file(one: str, other: str) -> bool:
    """By whatever path or link."""
    if not (storage.is_local(one) and storage.is_local(other)):
        return one == other
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _replaceable(destination: Destination) -> bool:
    entry = storage.stat(destination.url)
    if entry is None or not entry.size:  # An empty file, as mktemp leaves, holds nothing to lose.
        return entry is not None
    start = max(entry.size - _PEEK_BYTES, 0) if destination.marked_at_end else 0
    return destination.is_ours(storage.read(destination.url, start, min(start + _PEEK_BYTES, entry.size)))
