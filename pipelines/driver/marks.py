"""Recognises a file of an earlier build among the listed ones, though it was moved, renamed or copied."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xxhash

from pipelines.driver.columns import is_in
from pipelines.driver.listed import Listed
from pipelines.sources.source import Media, Source
from schemas import storage
from schemas.erasure import FileMark

_CHUNKS, _CHUNK_BYTES = 8, 32 << 10
_READS_AT_ONCE = 16


class FileFinder:
    def __init__(self, listed: Listed) -> None:
        self._listed = listed
        self._digests: dict[str, str | None] = {}

    def marks(self, sources: Sequence[Source]) -> list[FileMark]:
        ids = [self._listed.media_ids.of(source) for source in sources]
        self._read({media: source.media for media, source in zip(ids, sources, strict=True)})
        return [
            FileMark(source.name, media, source.media.size, self._digests[media])
            for media, source in zip(ids, sources, strict=True)
        ]

    def find(self, marks: Sequence[FileMark]) -> list[set[str]]:
        """For each mark, the listed media at its location or with its content, or else with its name.

        Only files of a marked size are read.
        """
        if not marks:
            return []
        listed, sizes = self._listed, {mark.size for mark in marks if mark.digest}
        sized = np.array([source.media.size in sizes for source in listed.sources], bool)
        files = {media: one.media for _, one, media, _ in listed.each(sized)}
        self._read(files)
        by_content, by_name = defaultdict(set), defaultdict(set)
        for media in files:
            if digest := self._digests[media]:
                by_content[digest].add(media)
        for _, source, media, _ in listed.each(is_in(listed.rows["source"], (mark.source for mark in marks))):
            by_name[source.name].add(media)
        located = {media for _, _, media, _ in listed.in_files(mark.media for mark in marks)}
        return [
            (located & {mark.media}) | by_content[mark.digest or ""] or by_name[mark.source] for mark in marks
        ]

    def _read(self, files: dict[str, Media]) -> None:
        new = [media for media in files if media not in self._digests]
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            self._digests.update(zip(new, pool.map(_content_digest, map(files.get, new)), strict=True))


def _content_digest(media: Media) -> str | None:
    """Of its size and of chunks spread through it, so that a long recording costs a few small reads."""
    digest = xxhash.xxh3_128(str(media.size).encode() + media.pixels)
    try:
        if media.kind == "frames":
            for _, name in media.files[:: max(len(media.files) // _CHUNKS, 1)]:
                digest.update(storage.read(storage.join(media.url, name)))
        elif media.kind != "pixels" and media.size <= _CHUNKS * _CHUNK_BYTES:
            digest.update(storage.read(media.url))
        elif media.kind != "pixels":
            for start in np.linspace(0, media.size - _CHUNK_BYTES, _CHUNKS, dtype=int).tolist():
                digest.update(storage.read(media.url, start, start + _CHUNK_BYTES))
    except OSError:  # Extraction can't read it either, and reports why.
        return None
    return digest.hexdigest()
