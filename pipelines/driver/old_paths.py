"""Follows the names that the previous build stored back to their files, by the listings that it was given."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pipelines.driver.listed import Listed
from pipelines.driver.previous import StoredWindow
from pipelines.sources.listing import list_sources
from pipelines.sources.source import Source, Span
from pipelines.sources.tree import file_media
from schemas import storage
from schemas.errors import InputError
from schemas.manifest import Manifest


def stored_source(window: StoredWindow, manifest: Manifest, listed: Listed) -> Source | None:
    """The file of a stored sample, if it is still where it was."""
    for folder, prefix in _folders(manifest):
        path = window.source.removeprefix(prefix)
        url = os.path.normpath(os.path.join(folder, path)) if storage.is_local(folder) else f"{folder}/{path}"
        source = Source(window.source, file_media(url, storage.Entry(path, 0, "")))
        if listed.media_ids.of(source) == window.media:
            with suppress(InputError, OSError):
                entry = storage.stat(url)
                return replace(source, media=file_media(url, entry)) if entry else None
    return None


def as_listed_then(manifest: Manifest, listed: Listed, prefixes: dict[str, str]) -> Iterator[Source]:
    """Sources under the names that the previous build would have given them, where those differ."""
    for url, prefix in manifest.prefixes.items():
        if prefixes.get(storage.public(url)) != prefix:
            with suppress(InputError, OSError):  # The table may have moved: the paths below don't need it.
                yield from (replace(one, name=prefix + one.name) for one in list_sources(url).sources)
    for folder, prefix in _folders(manifest):
        for source in listed.sources:
            url = source.media.url
            local = storage.is_local(url) and storage.is_local(folder)
            name = prefix + (os.path.relpath(url, folder) if local else url.removeprefix(f"{folder}/"))
            if name != source.name:
                yield replace(source, name=name, subject=None, subject_b=None)
            if source.span != Span() or source.track is not None:
                yield Source(name, source.media)


def _folders(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """What paths may have been relative to: a folder that was listed, or the one that held a table."""
    for url, prefix in manifest.prefixes.items():
        yield from ((url, prefix), (posixpath.dirname(url), prefix))
