"""The files under work/, through which the driver and the workers talk on any runner.

A bundle lists files to extract. A worker answers with parts, which hold encoded samples, and with a receipt
for each part, written after it. Only the URL of a bundle travels through Beam.
"""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pipelines.extraction.sample_info import SampleInfo
from pipelines.jobs.sealing import seal
from pipelines.sources.source import Media, Span
from pipelines.workers.file_spans import FileSpans
from schemas import storage
from schemas.fields import non_defaults
from schemas.settings import Settings

FOLDER = "work"
OURS = re.compile(r"[0-9a-f]{32}(-\d+)*\.(bundle|order|part|receipt|packed|tick)")


@dataclass(frozen=True, slots=True)
class Bundle:
    output: str
    name: str
    settings: Settings
    stall_seconds: float
    tasks: Sequence[FileSpans]

    def to_bytes(self) -> bytes:
        return seal(dumps(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        stored = json.loads(data)
        nested = {
            "settings": Settings(**stored["settings"]),
            "tasks": list(map(_file_spans, stored["tasks"])),
        }
        return cls(**stored | nested)


@dataclass(frozen=True, slots=True)
class StoredSample:
    """What is known of a sample, and where its members lie: in a part or in a shard."""

    info: SampleInfo
    file: str
    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Result:
    """Of one range: its samples, or why there are none."""

    samples: list[StoredSample]
    reason: str | None = None
    detail: str = ""
    screen: str = ""
    """The digest of the `FileSpans.screen` that was applied."""
    erased: list[tuple[int, float]] = field(default_factory=list)
    """The tracks that were withheld, each with its area."""
    numbers: list[tuple[int, int]] | None = None
    """The tracker's numbers, each with its stored one, if they were matched anew."""


def work_url(output: str, name: str) -> str:
    return storage.join(output, FOLDER, name)


def dumps(value: object) -> bytes:
    """JSON, with each record as its fields by name, less those that have their default."""
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def read_receipt(url: str) -> Iterator[tuple[str, Result]]:
    return parse_receipt(storage.read(url))


def parse_receipt(data: bytes) -> Iterator[tuple[str, Result]]:
    """Each cache key with its result."""
    for key, stored in json.loads(data).items():
        if isinstance(stored, dict):  # Format 1 wrote lists, for an extractor whose work is not reused.
            samples = [StoredSample(**one | {"info": SampleInfo(**one["info"])}) for one in stored["samples"]]
            yield key, replace(Result(**stored), samples=samples)


def _plain(value: Any) -> Any:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else non_defaults(value)


def _file_spans(stored: dict[str, Any]) -> FileSpans:
    media = stored["media"]
    decoded = {
        "files": tuple(map(tuple, media.get("files", ()))),
        "pixels": base64.b64decode(media.get("pixels", "")),
    }
    spans = {key: Span(**span) for key, span in stored["spans"].items()}
    return replace(FileSpans(**stored), media=Media(**media | decoded), spans=spans)
