"""From a path typed in a table to the media that it means."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pipelines.sources.source import Media
from pipelines.sources.tree import file_media, is_hidden, is_image, is_video, numbered_frames, passed_over
from schemas import storage
from schemas.errors import InputError
from schemas.storage import Entry

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")


class TablePaths:
    """Looks at each file and folder once, however many rows name it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._found: dict[str, Media | None] = {}
        self._remote: dict[str, dict[str, Entry]] = {}
        self._spellings: dict[str, dict[str, list[str]]] = {}
        self._endings: dict[str, list[str]] = {}

    def settle(self, typed: Iterable[str]) -> None:
        """If no path at all lies where it says, look for each by its ending in the folders below."""
        with suppress(InputError):  # The row's own turn reports it.
            if any(self.find(path) for path in typed if path):
                return
            for entry in storage.list_files(self._folder):
                if (is_image(entry.path) or is_video(entry.path)) and not is_hidden(entry.path):
                    parts = _loosely(entry.path).split("/")
                    for ending in ("/".join(parts[start:]) for start in range(1, len(parts))):
                        for spelling in (ending, ending.rpartition(".")[0]):
                            self._endings.setdefault(spelling, []).append(entry.path)

    def notes(self) -> Iterator[str]:
        """For after the last `find`."""
        if self._endings:
            yield "No path lay beside the table, so each was found by its name in the folders below."
        files = {url for url, media in self._found.items() if media and media.kind != "frames"}
        beside = (
            storage.join(folder, name)
            for folder in {url.rpartition("/")[0] or "/" for url in files}
            for name in (os.listdir(folder) if storage.is_local(folder) else self._remote.get(folder, ()))
            if (is_image(name) or is_video(name)) and "/" not in name and not is_hidden(name)
        )
        unlisted = (self._name(url) for url in beside if url not in files)
        yield from passed_over(unlisted, "media files that the table doesn't list")

    def find(self, typed: str) -> tuple[str, Media] | None:
        """The source's name, which is the same however it was typed, and its media."""
        for url in self._candidates(typed):
            if url not in self._found:
                self._found[url] = self._media(url)
            if media := self._found[url]:
                return self._name(url), media
        return None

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
        below = self._endings.get(_loosely(path), [])
        if len(below) > 1:
            raise InputError(f"{typed} may be {below[0]} or {below[1]}. Write its folder before it.")
        yield from map(self._absolute, below)

    def _absolute(self, path: str) -> str:
        if not storage.is_local(path):
            return storage.absolute(path)
        if storage.is_local(self._folder):
            return os.path.normpath(os.path.join(self._folder, os.path.expanduser(path)))
        scheme, _, folder = self._folder.partition("://")
        return f"{scheme}://{posixpath.normpath(f'{folder}/{path}')}"

    def _name(self, url: str) -> str:
        if url.startswith(f"{self._folder}/"):
            return url[len(self._folder) + 1 :]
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
        # One listing a folder, since a request a file would take minutes.
        folder, _, name = url.rpartition("/")
        if folder not in self._remote:
            listed = () if url.startswith(("http://", "https://")) else storage.list_files(folder)
            self._remote[folder] = {entry.path: entry for entry in listed}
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
                stems = [found.rpartition(".")[0]] if is_image(found) or is_video(found) else []
                for spelling in (found, *stems):
                    self._spellings[folder].setdefault(_loosely(spelling), []).append(found)
        matches = self._spellings[folder].get(_loosely(name), [])
        return os.path.join(folder, matches[0]) if len(matches) == 1 else None


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
