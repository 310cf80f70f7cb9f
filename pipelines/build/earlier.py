"""What the output holds from the last finished build."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import DamagedDataError
from schemas.index import INDEX
from schemas.manifest import Manifest, read_manifest

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Earlier:
    manifest: Manifest | None = None
    index: list[Row] = field(default_factory=list)
    rejected: list[Row] = field(default_factory=list)

    def folds(self) -> dict[tuple[str, str], int]:
        rows = [row for row in self.rejected + self.index if row["fold"] is not None]
        return {(kind, row[kind]): row["fold"] for row in rows for kind in ("subject", "source") if row[kind]}


def read_earlier(output: str) -> Earlier:
    try:
        manifest = read_manifest(output)
    except FileNotFoundError:
        return Earlier()
    with suppress(DamagedDataError):  # A build mends a lost index by extracting again.
        dataset = Dataset(output, manifest)
        return Earlier(manifest, dataset.index.select(INDEX.names).to_pylist(), dataset.rejected.to_pylist())
    return Earlier(manifest)


def stored_sizes(output: str) -> dict[str, int]:
    """Of the files under shards/, by their path in the data set."""
    return {
        f"shards/{entry.path}": entry.size for entry in storage.list_files(storage.join(output, "shards"))
    }
