"""What the output holds from the last finished build."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import DamagedDataError
from schemas.index import INDEX
from schemas.manifest import Manifest, read_manifest

IndexRow = dict[str, Any]


@dataclass(frozen=True, slots=True)
class PreviousBuild:
    manifest: Manifest | None = None
    index: list[IndexRow] = field(default_factory=list)
    rejected: list[IndexRow] = field(default_factory=list)

    def folds(self) -> dict[tuple[str, str], int]:
        rows = [row for row in self.rejected + self.index if row["fold"] is not None]
        return {(kind, row[kind]): row["fold"] for row in rows for kind in ("subject", "source") if row[kind]}


def read_earlier(output: str) -> PreviousBuild:
    try:
        manifest = read_manifest(output)
    except FileNotFoundError:
        return PreviousBuild()
    with suppress(DamagedDataError):  # A build mends a lost index by extracting again.
        dataset = Dataset(output, manifest)
        return PreviousBuild(
            manifest, dataset.index.select(INDEX.names).to_pylist(), dataset.rejected.to_pylist()
        )
    return PreviousBuild(manifest)


def stored_sizes(output: str) -> dict[str, int]:
    """Of the files under shards/, by their path in the data set."""
    return {
        f"shards/{entry.path}": entry.size for entry in storage.list_files(storage.join(output, "shards"))
    }
