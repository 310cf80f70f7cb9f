"""Reading, writing, listing and removing, the same way for local and remote files."""

import itertools
import os
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from schemas.storage import remote
from schemas.urls import is_http

Location = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    """Relative to the folder listed, with forward slashes."""
    size: int
    fingerprint: str
    """Changes when the content does, and costs no read."""


def is_local(url: str) -> bool:
    return "://" not in url


def absolute(location: Location) -> str:
    """The form that the other functions take: an absolute local path, or a URL with no closing slash."""
    url = os.fspath(location).removeprefix("file://")
    return os.path.abspath(os.path.expanduser(url)) if is_local(url) else url.rstrip("/")


def join(url: str, *names: str) -> str:
    return "/".join((url.rstrip("/"), *names))


def read(url: str, start: int | None = None, end: int | None = None) -> bytes:
    if is_local(url):  # fsspec's overhead would triple the cost of reading a still.
        with open(url, "rb") as file:
            if start:
                file.seek(start)
            return file.read(None if end is None else end - (start or 0))
    return _call(url, lambda fs, path: bytes(fs.cat_file(path, start=start, end=end)))


def read_many(urls: Iterable[str]) -> Iterator[bytes]:
    """In the order given, with several requests under way at once."""
    return map_ahead(read, urls)


def write_many(files: Iterable[tuple[str, bytes]]) -> None:
    deque(map_ahead(lambda file: write(*file), files), maxlen=0)


def remove_many(urls: Iterable[str]) -> None:
    deque(map_ahead(remove, urls), maxlen=0)


def map_ahead[T, R](action: Callable[[T], R], values: Iterable[T]) -> Iterator[R]:
    """In order, with many calls under way. Unlike `Executor.map`, it holds only their values and results."""
    with ThreadPoolExecutor(remote.REQUESTS_AT_ONCE) as pool:
        started = (pool.submit(action, value) for value in values)
        waiting = deque(itertools.islice(started, remote.REQUESTS_AT_ONCE))
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(itertools.islice(started, 1))
            yield result


def exists(url: str) -> bool:
    return _call(url, lambda fs, path: bool(fs.exists(path)))


def stat(url: str) -> Entry | None:
    """A file's entry, or None for a folder. Raises FileNotFoundError where there is neither."""
    info = _call(url, lambda fs, path: fs.info(path))
    return None if info["type"] == "directory" else _entry(_file_name(url), info)


def list_files(url: str) -> list[Entry]:
    """Every file below a folder, sorted; none if the folder is missing. Local links are followed."""
    if is_local(url):
        return sorted(_walk(url, "", frozenset()), key=lambda entry: entry.path)

    def find(fs: Any, root: str) -> list[Entry]:
        folder = root.rstrip("/") + "/"
        found = sorted(fs.find(root, detail=True).items())
        files = ((path, info) for path, info in found if path.startswith(folder) and not path.endswith("/"))
        return [_entry(path.removeprefix(folder), info) for path, info in files]

    return _call(url, find)


def write(url: str, data: bytes) -> None:
    if is_local(url):
        with _staged(url) as staged:
            staged.write_bytes(data)
    else:
        _call(url, lambda fs, path: fs.pipe_file(path, data, **_deadline(fs, len(data))))


def create(url: str, data: bytes) -> None:
    """Write a file that must not exist yet. Of several callers, all but one get FileExistsError."""
    if is_local(url):
        os.makedirs(os.path.dirname(url), exist_ok=True)
        with open(url, "xb") as file:
            file.write(data)
    else:
        _call(url, lambda fs, path: _create_object(fs, path, data))


@contextmanager
def writing(url: str) -> Iterator[Path]:
    """A local path to fill. It becomes `url` if the block ends well, and is dropped if not."""
    if is_local(url):
        with _staged(url) as staged:
            yield staged
    else:
        with scratch_folder() as folder:
            yield (file := folder / "upload")
            _call(url, lambda fs, path: fs.put_file(str(file), path, **_deadline(fs, file.stat().st_size)))


def download(url: str, target: Path) -> None:
    with _staged(str(target)) as staged:
        _call(url, lambda fs, path: fs.get_file(path, str(staged)))


def remove(url: str) -> None:
    with suppress(FileNotFoundError):
        _call(url, lambda fs, path: fs.rm_file(path))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="faceshards-") as folder:
        yield Path(folder)


@contextmanager
def _staged(path: str) -> Iterator[Path]:
    staged = Path(f"{path}.{uuid.uuid4().hex[:8]}.tmp")
    staged.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield staged
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _call[T](url: str, action: Callable[[Any, str], T]) -> T:
    if is_local(url):
        return action(fsspec.filesystem("file"), url)
    return remote.call(url, action)


def _deadline(fs: Any, size: int) -> dict[str, float]:
    """An upload that awaits the server's go-ahead has no timeout of its own. This one allows 100 kB/s."""
    return {"timeout": 30 + size / 100_000} if fs.async_impl else {}


def _create_object(fs: Any, path: str, data: bytes) -> None:
    try:
        fs.pipe_file(path, data, mode="create")
    except OSError as error:
        if fs.exists(path):  # Stores word the refusal differently, and s3fs knows only Amazon's.
            raise FileExistsError(path) from error
        raise


def _file_name(url: str) -> str:
    return (url.partition("?")[0] if is_http(url) else url).rpartition("/")[2]


def _entry(path: str, info: dict[str, Any]) -> Entry:
    tag = info.get("ETag") or info.get("etag")
    times = [str(info.get(name)) for name in ("mtime", "created", "LastModified")]
    return Entry(path, info["size"], f"{info['size']}:{tag or times}")


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[Entry]:
    # fsspec's own walk doesn't enter linked folders, which would lose their sources without a word.
    real = os.path.realpath(folder)
    if real in above or not os.path.isdir(real):
        return
    for item in os.scandir(folder):
        if item.is_dir():
            yield from _walk(item.path, f"{prefix}{item.name}/", above | {real})
            continue
        with suppress(FileNotFoundError):  # It was removed while we listed.
            status = item.stat(follow_symlinks=item.is_file())
            info = {"size": status.st_size, "mtime": status.st_mtime, "created": status.st_ctime}
            yield _entry(prefix + item.name, info)
