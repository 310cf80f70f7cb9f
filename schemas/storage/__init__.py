"""Files by local path or fsspec URL. Writes are all or nothing, and passing faults are retried."""

from schemas.storage.files import (
    Entry,
    Location,
    absolute,
    create,
    download,
    exists,
    is_local,
    join,
    list_files,
    map_ahead,
    read,
    read_many,
    remove,
    remove_many,
    scratch_folder,
    stat,
    write,
    write_many,
    writing,
)
from schemas.storage.reader import open_reader
from schemas.urls import public

__all__ = [
    "Entry",
    "Location",
    "absolute",
    "create",
    "download",
    "exists",
    "is_local",
    "join",
    "list_files",
    "map_ahead",
    "open_reader",
    "public",
    "read",
    "read_many",
    "remove",
    "remove_many",
    "scratch_folder",
    "stat",
    "write",
    "write_many",
    "writing",
]
