"""dataset.json: written last, it is what makes a build's files a data set."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

import msgspec
import xxhash

from schemas import storage
from schemas.erasure import Erasure
from schemas.errors import DamagedDataError, InputError
from schemas.settings import Settings

FORMAT_VERSION = 2
MANIFEST = "dataset.json"
BACKUP = "dataset.backup.json"
"""A copy, so that a build still knows the folds and the exclusions if dataset.json is lost."""

Protocol = Literal["folds", "loso", "split", "none"]
"""k folds, leave one subject out, an official split, or a single group that can't be cross-validated."""

People = Literal["named", "face", "unknown"]
"""How people were told apart: all by their subject names, some or all by face, or not at all."""


@dataclass(frozen=True, slots=True)
class StoredFile:
    path: str
    """Relative to the data set."""
    size: int
    sha256: str


@dataclass(frozen=True, slots=True)
class Counts:
    sources: int
    samples: int
    examples: int
    frames: int
    rejected: int


@dataclass(frozen=True, slots=True)
class Manifest:
    settings: Settings
    classes: tuple[str, ...]
    protocol: Protocol
    folds: int
    """How many folds there are, numbered from 0; none under an official split."""
    counts: Counts
    index: StoredFile
    rejected: StoredFile
    shards: tuple[StoredFile, ...]
    excluded: tuple[str, ...] = ()
    """Subjects, sources and examples that stay out of every later build."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """What each --source puts before its paths."""
    track_list: str | None = None
    """The SHA-256 of tracks.csv as a build wrote it, which tells whether the user has edited it."""
    people: People | None = None
    """None in format 1, whose folds kept named subjects apart and compared no faces."""
    shares_people: bool = False
    """The split or the folds share people or recordings, as published or as the user asked."""
    erasures: tuple[Erasure, ...] = ()
    """Where the excluded faces are in their files."""
    format_version: int = FORMAT_VERSION

    @property
    def identity(self) -> str:
        """Equal for data sets with the same samples, labels and folds, wherever they lie."""
        return xxhash.xxh3_128_hexdigest(" ".join(shard.sha256 for shard in self.shards).encode())

    @property
    def files(self) -> tuple[StoredFile, ...]:
        return (self.index, self.rejected, *self.shards)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


def read_manifest(url: str, name: str = MANIFEST) -> Manifest:
    """Raises FileNotFoundError where no data set has been committed."""
    path = storage.join(url, name)
    data = storage.read(path)
    try:
        stored = json.loads(data)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{url} has format version {stored['format_version']}, and this faceshards reads up to "
                f"{FORMAT_VERSION}. Upgrade faceshards."
            )
        return msgspec.convert(stored, Manifest)
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedDataError(f"{path} is damaged, or faceshards didn't write it ({error!r}).") from error
