"""The files under work/, through which the driver and the workers talk on any runner.

A bundle lists files to extract. A worker answers with parts, which hold encoded samples, and with a receipt
for each part, written after it. Only the URL of a bundle travels through Beam.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from pipelines.jobs.sealing import seal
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
    files: list[FileSpans]

    def to_bytes(self) -> bytes:
        return seal(dumps(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Bundle:
        return msgspec.convert(json.loads(data), cls)


def work_url(output: str, name: str) -> str:
    return storage.join(output, FOLDER, name)


def dumps(value: object) -> bytes:
    """JSON, with each record as its fields by name. Unlike msgspec's, it keeps a path that isn't UTF-8."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def parse_receipt(data: bytes) -> dict[str, dict[str, Any]]:
    """Each key's `Result`, as plain values. What can't be read is extracted again."""
    try:
        # Format 1 wrote lists, for an extractor whose work is not reused.
        return {key: stored for key, stored in json.loads(data).items() if isinstance(stored, dict)}
    except ValueError, AttributeError:
        return {}
