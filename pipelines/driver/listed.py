"""The sources of all the listings as one list, with a cache key for each."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pipelines import naming
from pipelines.driver.columns import Mask, is_in, rows_of, table_of
from pipelines.driver.media_ids import MediaIds
from pipelines.sources.source import Listing, Source
from schemas import storage
from schemas.settings import Settings

_TEXTS = ("source", "media", "work", "example", "subject", "subject_b", "label", "split")
_NUMBERS = ("track", "track_b", "fold")
_ROWS = pa.schema([*((name, pa.string()) for name in _TEXTS), *((name, pa.int64()) for name in _NUMBERS)])


@dataclass(frozen=True, slots=True)
class Listed:
    sources: Sequence[Source]
    rows: pa.Table
    """A row for each source, with `media`, `work` and `example` as in the index, and the user's own fold."""
    settings: Settings
    media_ids: MediaIds

    @classmethod
    def of(cls, sources: Sequence[Source], settings: Settings, method: str, ids: MediaIds) -> Listed:
        """`method` is a digest of all that decides the extracted bytes, other than the source."""

        def row(source: Source) -> tuple[object, ...]:
            media, location = source.media, ids.of(source)
            how = source.cropped, naming.follows_tracks(source, settings)
            recording = naming.digest(method, location, media.fingerprint, media.frame_rate, how)
            names = source.name, location, naming.cache_key(recording, source.span)
            texts = (
                naming.example_name(source, settings),
                source.subject,
                source.subject_b,
                source.label,
                source.split,
            )
            return *names, *texts, source.track, source.track_b, source.fold

        return cls(sources, table_of(map(row, sources), _ROWS), settings, ids)

    def where(self, kept: Mask) -> Listed:
        if kept.all():
            return self
        sources = [source for source, keep in zip(self.sources, kept, strict=True) if keep]
        return replace(self, sources=sources, rows=self.rows.filter(kept))

    def each(self, chosen: Mask) -> Iterator[tuple[int, Source, str, str]]:
        """The chosen sources, each with its position, its media and its cache key."""
        rows = rows_of(self.rows.select(["media", "work"]).filter(chosen), "media", "work")
        for position, (media, key) in zip(np.flatnonzero(chosen).tolist(), rows, strict=True):
            yield position, self.sources[position], media, key

    def in_files(self, media: Iterable[str | None]) -> Iterator[tuple[int, Source, str, str]]:
        return self.each(is_in(self.rows["media"], media))


def path_prefixes(urls: Sequence[str], stored: dict[str, str]) -> dict[str, str]:
    """By public URL. A listing keeps its prefix from build to build, as its keys rest on it."""
    urls = list(map(storage.public, urls))
    stored = {storage.public(url): prefix for url, prefix in stored.items()}
    prefixes = {url: stored[url] for url in urls if url in stored}
    for url in urls:
        if url not in prefixes:
            bare = len(urls) == 1 or (url == urls[0] and "" in stored.values())
            name = posixpath.splitext(posixpath.basename(url))[0]
            names = [""] * bare + [f"{name}/", *(f"{name}-{number}/" for number in range(2, len(urls) + 2))]
            prefixes[url] = next(name for name in names if name not in prefixes.values())
    return {url: prefixes[url] for url in urls}


def merged(listings: Sequence[Listing], prefixes: Sequence[str], cropped: bool) -> Iterator[Source]:
    """A name is one person in all the listings, unless they are different published data sets."""
    published: dict[str | None, str] = {}
    for prefix, listing in sorted(zip(prefixes, listings, strict=True), key=lambda pair: pair[0]):
        published.setdefault(listing.published, prefix)
    published.pop(None, None)
    for listing, prefix in zip(listings, prefixes, strict=True):
        people = published.get(listing.published, "") if len(published) > 1 else ""
        for source in listing.sources:
            if prefix or people or cropped:
                source = replace(
                    source,
                    name=prefix + source.name,
                    subject=source.subject and people + source.subject,
                    subject_b=source.subject_b and people + source.subject_b,
                    cropped=source.cropped or cropped,
                )
            yield source
