"""The files under work/, through which the driver and the workers talk on any runner.

A bundle lists tasks. A worker answers it with parts, which hold encoded samples, and with a receipt
for each part, written after it. Only the URL of a bundle travels through Beam.
"""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from pipelines.extraction.sample_info import SampleInfo
from pipelines.sources.source import Media, Span
from pipelines.workers.file_spans import FileSpans
from schemas import storage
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
        return dumps(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        output, name, settings, stall_seconds, tasks = json.loads(data)
        return cls(output, name, Settings(*settings), stall_seconds, [_task(*task) for task in tasks])


@dataclass(frozen=True, slots=True)
class StoredSample:
    """A info, and where its members lie: in a part or in a shard."""

    info: SampleInfo
    file: str
    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Result:
    """Of one work: its samples, or why there are none."""

    samples: list[StoredSample]
    reason: str | None = None
    detail: str = ""


def work_url(output: str, name: str) -> str:
    return storage.join(output, FOLDER, name)


def dumps(value: object) -> bytes:
    """JSON, with each record as the list of its fields."""
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def read_receipt(url: str) -> Iterator[tuple[str, Result]]:
    for work, (samples, reason, detail) in json.loads(storage.read(url)).items():
        yield (
            work,
            Result([StoredSample(SampleInfo(*info), *place) for info, *place in samples], reason, detail),
        )


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return [getattr(value, field.name) for field in fields(value)]


def _task(values: list[Any], cropped: bool, spans: dict[str, list[Any]]) -> FileSpans:
    media = Media(*values)
    media = replace(media, files=tuple(map(tuple, media.files)), pixels=base64.b64decode(media.pixels))  # type: ignore[arg-type]
    return FileSpans(media, cropped, {work: Span(*span) for work, span in spans.items()})
