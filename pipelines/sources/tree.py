"""The files under a source folder, sorted into media, tables and strays by their names alone."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import xxhash

from pipelines.sources.source import Media
from schemas import storage
from schemas.errors import InputError
from schemas.storage import Entry
from schemas.tables.grids import suffix_of

_IMAGES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".jp2",
        ".png",
        ".bmp",
        ".tif",
        ".tiff",
        ".webp",
        ".avif",
        ".heic",
        ".heif",
        ".hif",
        ".ppm",
        ".pgm",
        ".pnm",
    ]
)
_VIDEOS = frozenset(
    [
        ".mp4",
        ".m2v",
        ".m4v",
        ".mov",
        ".qt",
        ".avi",
        ".mkv",
        ".webm",
        ".flv",
        ".f4v",
        ".wmv",
        ".asf",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".vob",
        ".ogv",
        ".3gp",
        ".3g2",
        ".dv",
        ".mxf",
        ".y4m",
        ".gif",
        ".apng",
        ".h264",
        ".264",
        ".h265",
        ".265",
        ".hevc",
        ".mjpeg",
        ".mjpg",
    ]
)
_NUMBER = re.compile(r"[0-9]+")


def is_image(path: str) -> bool:
    return suffix_of(path) in _IMAGES


def is_video(path: str) -> bool:
    return suffix_of(path) in _VIDEOS


def is_media(path: str) -> bool:
    return is_image(path) or is_video(path)


def is_hidden(path: str) -> bool:
    """Such as `._clip.mp4`, which macOS leaves beside `clip.mp4`, or the lock file of an open workbook."""
    return any(part.startswith((".", "~$")) or part in ("__MACOSX", "@eaDir") for part in path.split("/"))


def file_media(url: str, entry: Entry) -> Media:
    return Media("image" if is_image(url) else "video", url, entry.size, entry.fingerprint)


def frames_media(url: str, entries: Sequence[Entry], frame_rate: float = 25.0) -> Media | None:
    """The images of one folder as a clip, or None unless each has a number of its own."""
    names = tuple(posixpath.basename(entry.path) for entry in entries)
    if not (files := _numbered(names)):
        return None
    state = sorted(f"{name}:{entry.fingerprint}" for name, entry in zip(names, entries, strict=True))
    fingerprint = xxhash.xxh3_128_hexdigest(ascii(state).encode())
    return Media("frames", url, sum(entry.size for entry in entries), fingerprint, files, frame_rate)


@lru_cache(maxsize=1024)
def _numbered(names: tuple[str, ...]) -> tuple[tuple[int, str], ...]:
    """Cached so that folders with the same file names, as most in a data set are, share one tuple."""
    numbers = [[int(digits) for digits in _NUMBER.findall(name.rpartition(".")[0])] for name in names]
    # The counter is usually the last number of a name, but not in 0001_cam2.png.
    for place in range(1, min(map(len, numbers), default=0) + 1):
        files = {found[-place]: name for found, name in zip(numbers, names, strict=True)}
        if len(files) == len(names):
            return tuple(sorted(files.items()))
    return ()


def passed_over(paths: Iterable[str], what: str) -> tuple[str, ...]:
    """A note for the user, if there is anything to say."""
    paths = sorted(paths)
    shown = ", ".join(paths[:3]) + (", ..." if len(paths) > 3 else "")
    return (f"Passed over {what} ({len(paths):,}): {shown}",) if paths else ()


@dataclass(frozen=True)
class Tree:
    """What a layout is given. Paths are relative to `url`, with forward slashes."""

    url: str
    files: tuple[Entry, ...]
    """Sorted, and without hidden files."""
    profile: str | None = None
    """The profile that the user named, if any."""
    tiers: tuple[str, ...] = ()
    """The ELAN tiers that the user named, if any."""

    @cached_property
    def videos(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.files if is_video(entry.path))

    @cached_property
    def images(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.files if is_image(entry.path))

    @cached_property
    def image_folders(self) -> dict[str, list[Entry]]:
        folders: dict[str, list[Entry]] = {}
        for entry in self.images:
            folders.setdefault(entry.path.rpartition("/")[0], []).append(entry)
        return folders

    def locate(self, path: str) -> str:
        return storage.join(self.url, path) if path else self.url

    def media(self, entry: Entry) -> Media:
        return file_media(self.locate(entry.path), entry)

    def frames(self, folder: str, frame_rate: float = 25.0) -> Media:
        """One of `image_folders` as a clip."""
        return numbered_frames(self.locate(folder), self.image_folders[folder], frame_rate)

    def matching(
        self, pattern: str, among: Iterable[Entry] | None = None
    ) -> list[tuple[Entry, re.Match[str]]]:
        """The files whose path ends in this regular expression, at any depth and in any case."""
        search = path_ending(pattern).search
        return [
            (entry, match)
            for entry in (self.files if among is None else among)
            if (match := search(entry.path))
        ]

    def annotation(self, pattern: str, usual_name: str) -> str:
        """The URL of the label file that a data set comes with. Of several editions, the last by name."""
        found = self.matching(pattern)
        if not found:
            raise InputError(
                f"{self.url} holds no {usual_name}. Put it there, or give a folder that holds both it and "
                "the media. To read plain folders, pass --layout folder."
            )
        return self.locate(max(found, key=lambda item: posixpath.basename(item[0].path))[0].path)


@lru_cache
def path_ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:\A|/)(?:{pattern})\Z", re.IGNORECASE)


def numbered_frames(url: str, entries: Sequence[Entry], frame_rate: float) -> Media:
    media = frames_media(url, entries, frame_rate)
    if media is None:
        names = [posixpath.basename(entry.path) for entry in entries]
        shapes = Counter(_NUMBER.sub("#", name) for name in names)
        odd = min(names, key=lambda name: shapes[_NUMBER.sub("#", name)])
        raise InputError(
            f"The images in {url} aren't numbered as the frames of one clip: see {odd}. "
            "Give each a number of its own, and move other images out."
        )
    return media
