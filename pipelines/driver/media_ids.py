"""The index's `media`, which is equal for one file by any path, symbolic link or hard link."""

import functools
import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from pipelines import naming
from pipelines.sources.source import Source
from schemas import storage


class MediaIds:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._real_folder = functools.lru_cache(1024)(os.path.realpath)
        self._links: dict[str, str] = {}
        shared: dict[tuple[int, int], set[str]] = defaultdict(set)
        for url in (source.media.url for source in sources if storage.is_local(source.media.url)):
            with suppress(OSError):  # It has vanished since it was listed, which extraction reports.
                if stat.S_ISLNK((status := os.lstat(url)).st_mode):
                    self._links[url], status = os.path.realpath(url), os.stat(url)
                # Some network file systems give every file the inode 0.
                if stat.S_ISREG(status.st_mode) and status.st_nlink > 1 and status.st_ino:
                    shared[status.st_dev, status.st_ino].add(url)
        for urls in shared.values():
            if len(urls) > 1:
                self._links |= dict.fromkeys(urls, min(map(self._location, urls)))

    def of(self, source: Source) -> str:
        row = source.name if source.media.kind == "pixels" else None
        return naming.digest(self._location(source.media.url), row)

    def _location(self, url: str) -> str:
        if not storage.is_local(url):
            return storage.public(url)
        folder, name = os.path.split(url)
        return self._links.get(url) or os.path.join(self._real_folder(folder), name)
