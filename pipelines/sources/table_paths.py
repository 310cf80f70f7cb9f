"""From a path typed in a table to the media that it means."""

import itertools
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from pipelines.sources.source import Media
from pipelines.sources.tree import (
    file_media,
    is_hidden,
    is_image,
    is_media,
    is_video,
    numbered_frames,
    passed_over,
)
from schemas import storage
from schemas.errors import InputError
from schemas.storage import Entry
from schemas.urls import is_http

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")
_PARALLEL_REQUESTS = 16


class TablePaths:
    """Resolves paths relative to one folder. Each file is looked up once, however many rows name it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._found: dict[str, tuple[str, Media] | None] = {}
        self._remote: dict[str, dict[str, Entry]] = {}
        self._spellings: dict[str, dict[str, list[str]]] = {}
        self._search_below = False

    def prepare(self, typed: Sequence[str]) -> None:
        """Look up HTTP URLs in parallel. If no path exists as typed, `find` will search the subfolders."""
        urls = list({storage.absolute(path): None for path in typed if is_http(path)})
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            for start in range(0, len(urls), 1000):
                list(pool.map(self._lookup, urls[start : start + 1000]))
        with suppress(InputError):  # It is raised again for its own row.
            self._search_below = not any(self.find(path) for path in typed if path)

    def notes(self) -> Iterator[str]:
        """Call this after the last `find`."""
        if self._search_below:
            yield "No path lay beside the table, so each was found by its name in the folders below."
        folders = {
            parent_of(url) for url, found in self._found.items() if found and found[1].kind != "frames"
        }
        beside = (
            storage.join(folder, name)
            for folder in folders
            for name in (os.listdir(folder) if storage.is_local(folder) else self._remote.get(folder, ()))
            if is_media(name) and "/" not in name and not is_hidden(name)
        )
        unlisted = (self._name(url) for url in beside if not self._found.get(url))
        yield from passed_over(unlisted, "media files that no row or annotation names")

    def find(self, typed: str) -> tuple[str, Media] | None:
        """The source's name, which is the same however it was typed, and its media."""
        return next(filter(None, map(self._lookup, self._candidates(typed))), None)

    def find_linked(self, links: Sequence[str], folder: str = "") -> tuple[str, Media] | None:
        """A file that an annotation tool recorded, perhaps on another machine, under any of `links`.

        `folder` is the annotation file's, relative to ours. Links that hold as written come first, then the
        file's name in that folder, then the end of a Windows path, then the name in any subfolder.
        """
        links = [link.replace("\\", "/") for link in links if link]
        names = [posixpath.basename(link) for link in links]
        windows = [link for link in links if _WINDOWS_ROOT.match(link)]
        written = [link for link in links if link not in windows and storage.is_local(link)]
        near = (posixpath.join(folder, path) for path in (*written, *names))
        below = (path for link in links for path in self._below_by_ending(link))
        return next(filter(None, map(self.find, itertools.chain(near, windows, below))), None)

    def find_video_like(self, links: Sequence[str], folder: str = "") -> tuple[str, Media] | None:
        """The video whose name differs from a link's only by its suffix, in `folder` or else anywhere."""
        for link in links:
            stem = posixpath.splitext(posixpath.basename(link.replace("\\", "/")))[0]
            videos = list(filter(is_video, self._by_name.get(_loosely(stem), ())))
            if found := _only(stem, [path for path in videos if posixpath.dirname(path) == folder] or videos):
                return self.find(found[0])
        return None

    def _lookup(self, url: str) -> tuple[str, Media] | None:
        if url not in self._found:
            media = self._media(url)
            self._found[url] = (self._name(url), media) if media else None
        return self._found[url]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The media in all subfolders, by their names with and without the suffix."""
        paths: dict[str, list[str]] = {}
        for entry in () if is_http(self._folder) else storage.list_files(self._folder):
            if is_media(entry.path) and not is_hidden(entry.path):
                name = _loosely(posixpath.basename(entry.path))
                for spelling in (name, name.rpartition(".")[0]):
                    paths.setdefault(spelling, []).append(entry.path)
        return paths

    def _below(self, typed: str) -> list[str]:
        """The files in subfolders whose path ends in `typed`."""
        folder, _, name = _loosely(typed).rpartition("/")
        return [
            path
            for path in self._by_name.get(name, ())
            if not folder or f"/{_loosely(posixpath.dirname(path))}".endswith(f"/{folder}")
        ]

    def _below_by_ending(self, link: str) -> list[str]:
        """The one file in a subfolder that shares the longest ending with `link`, or none."""
        parts = link.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return _only(parts[-1], next(filter(None, map(self._below, endings)), []))

    def _candidates(self, typed: str) -> Iterator[str]:
        if "\0" in typed:
            return
        yield self._absolute(typed)
        path = typed.strip('"').replace("\\", "/")
        parts = path.split("/")
        # A full Windows path is of another machine: its end may still lie beside the table.
        for tail in (
            ("/".join(parts[n:]) for n in range(1, len(parts))) if _WINDOWS_ROOT.match(path) else [path]
        ):
            yield (url := self._absolute(tail))
            if storage.is_local(url) and (respelt := self._respelt(url)):
                yield respelt
        if self._search_below:
            yield from map(self._absolute, _only(typed, self._below(path)))

    def _absolute(self, path: str) -> str:
        if not storage.is_local(path):
            return storage.absolute(path)
        if storage.is_local(self._folder):
            return os.path.normpath(os.path.join(self._folder, os.path.expanduser(path)))
        scheme, _, folder = self._folder.partition("://")
        return f"{scheme}://{posixpath.normpath(f'{folder}/{path}')}"

    def _name(self, url: str) -> str:
        folder, url = storage.public(self._folder), storage.public(url)
        if url.startswith(f"{folder}/"):
            return url[len(folder) + 1 :]
        both_local = storage.is_local(url) and storage.is_local(self._folder)
        return os.path.relpath(url, self._folder) if both_local else url

    def _media(self, url: str) -> Media | None:
        try:
            entry = storage.stat(url) if storage.is_local(url) else self._remote_entry(url)
        except OSError as error:
            if isinstance(error, PermissionError):
                raise
            return None
        if entry is not None:
            return file_media(url, entry)
        files = storage.list_files(url)
        images = [
            item
            for item in files
            if "/" not in item.path and is_image(item.path) and not is_hidden(item.path)
        ]
        if not images:
            raise InputError(
                f"{url} is a folder with no frames in it. Name a file, or a folder of numbered images."
            )
        return numbered_frames(url, images, 25.0)

    def _remote_entry(self, url: str) -> Entry | None:
        if is_http(url):
            return storage.stat(url)
        # One listing a folder, since a request a file would take minutes.
        folder, _, name = url.rpartition("/")
        if folder not in self._remote:
            self._remote[folder] = {entry.path: entry for entry in storage.list_files(folder)}
        return self._remote[folder].get(name) or storage.stat(url)

    def _respelt(self, path: str) -> str | None:
        """The one path that differs only in case, in how accents are stored, or by its media suffix."""
        if os.path.exists(path):
            return path
        parent, name = os.path.split(path)
        folder = self._respelt(parent)
        if folder is None or not os.path.isdir(folder):
            return None
        if folder not in self._spellings:
            self._spellings[folder] = {}
            for found in os.listdir(folder):
                stems = [found.rpartition(".")[0]] if is_media(found) else []
                for spelling in (found, *stems):
                    self._spellings[folder].setdefault(_loosely(spelling), []).append(found)
        matches = self._spellings[folder].get(_loosely(name), [])
        return os.path.join(folder, matches[0]) if len(matches) == 1 else None


def parent_of(url: str) -> str:
    return (url.partition("?")[0] if is_http(url) else url).rpartition("/")[0] or "/"


def _only(typed: str, paths: list[str]) -> list[str]:
    if len(paths) > 1:
        raise InputError(f"{typed} may be {paths[0]} or {paths[1]}. Give its full path, or remove one.")
    return paths


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
