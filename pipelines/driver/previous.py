"""What the output holds from the last finished build."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipelines.driver.columns import Mask, rows_of
from pipelines.driver.options import BuildOptions
from pipelines.driver.recovery import index_from_shards
from pipelines.faces.trace import Run, extend
from pipelines.jobs.files import FOLDER
from schemas import storage
from schemas.codec import decode_records
from schemas.dataset import read_table
from schemas.errors import DamagedDataError, InputError
from schemas.geometry import box_sides
from schemas.index import INDEX, REJECTED, upgraded
from schemas.manifest import BACKUP, MANIFEST, Manifest, read_manifest
from schemas.shard import unpack_members

OUR_SHARD = re.compile(r"shards/(fold\d+|train|validation|test)-[0-9a-f]{32}\.tar")


@dataclass(frozen=True, slots=True)
class StoredWindow:
    """A row of the previous index. Each field is the column of that name."""

    source: str
    media: str | None
    example: str
    track: int
    role: str | None
    subject: str | None
    start: float | None
    end: float | None
    content_hash: str | None
    shard: str
    offset: int
    size: int
    checksum: str


@dataclass(frozen=True, slots=True)
class PreviousBuild:
    output: str
    manifest: Manifest | None = None
    index: pa.Table = field(default_factory=INDEX.empty_table)
    rejected: pa.Table = field(default_factory=REJECTED.empty_table)

    def windows(self, chosen: Mask) -> Iterator[StoredWindow]:
        names = StoredWindow.__slots__
        return (StoredWindow(*row) for row in rows_of(self.index.select(names).filter(chosen), *names))

    def is_numbered(self, window: StoredWindow) -> bool:
        """Whether its track number is one of its recording's, and not the 0 of a main face."""
        # Where a row chose its track, the content hash ends with "-" and the track's number.
        every_face = self.manifest is not None and self.manifest.settings.selection.every_face
        return every_face or "-" in (window.content_hash or "")

    def trace(self, windows: Iterable[StoredWindow]) -> list[Run]:
        """Where the face was in each of these that can still be read."""
        runs = []
        for window in {(one.track, one.checksum): one for one in windows}.values():
            with suppress(DamagedDataError, FileNotFoundError):
                url = storage.join(self.output, window.shard)
                data = storage.read(url, window.offset, window.offset + window.size)
                records, run = decode_records(unpack_members(data, window.checksum, url)), Run()
                boxes = records["box"]
                places = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, box_sides(boxes)]).tolist()
                for number, place in zip(records["frame_number"].tolist(), places, strict=True):
                    extend(run, number, *place)
                runs.append(run)
        return sorted(runs)


def read_previous(options: BuildOptions) -> PreviousBuild:
    output = options.output
    if (manifest := _read_manifest(options)) is None:
        return PreviousBuild(output)
    try:
        index = upgraded(read_table(output, manifest.index)).select(INDEX.names)
    except DamagedDataError, FileNotFoundError:
        index = index_from_shards(output, manifest, options.allow_drop)
    try:
        rejected = read_table(output, manifest.rejected)
    except DamagedDataError, FileNotFoundError:  # Its sources are tried again.
        rejected = REJECTED.empty_table()
    return PreviousBuild(output, manifest, index, rejected)


def _read_manifest(options: BuildOptions) -> Manifest | None:
    output = options.output
    try:
        return read_manifest(output)
    except DamagedDataError as error:
        if storage.exists(storage.join(output, BACKUP)):
            raise DamagedDataError(f"{error} Delete it and build again, to go on from {BACKUP}.") from error
        raise
    except FileNotFoundError:
        with suppress(FileNotFoundError):
            return read_manifest(output, BACKUP)
    # A first build that was killed leaves work files beside its shards. A finished one leaves none.
    ours = any(OUR_SHARD.fullmatch(path) for path in stored_sizes(output))
    if ours and not options.replace and not storage.list_files(storage.join(output, FOLDER)):
        raise InputError(
            f"{output} holds a data set whose {MANIFEST} is lost, and with it the list of who is excluded. "
            "Restore that file, or pass --replace, with every --exclude name again, to build from nothing."
        )
    return None


def stored_sizes(output: str) -> dict[str, int]:
    """Of the files under shards/, by their path in the data set."""
    return {
        f"shards/{entry.path}": entry.size for entry in storage.list_files(storage.join(output, "shards"))
    }
