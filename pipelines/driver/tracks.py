"""tracks.csv and its thumbnails: a table in which the user names and labels the people of each recording."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from pipelines.driver.columns import rows_of
from pipelines.driver.media_ids import MediaIds
from pipelines.driver.previous import PreviousBuild
from pipelines.sources.source import WHOLE, Listing, Source
from pipelines.sources.table import COLUMNS, list_table
from pipelines.sources.table_paths import TablePaths
from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import InputError
from schemas.tables.appending import with_rows
from schemas.tables.reading import read_table
from schemas.tables.spreadsheet import csv_bytes

TRACK_LIST = "tracks.csv"
_THUMBNAIL = 112
_RANGES = ("start", "end"), ("onset", "apex", "offset")


def with_track_list(listing: Listing, previous: PreviousBuild) -> Listing:
    """A folder's recordings with the rows that tracks.csv has for them, so that no label is dropped."""
    url = storage.join(previous.output, TRACK_LIST)
    if not (previous.manifest and storage.exists(url)):
        return listing
    labels = read_table(url, COLUMNS, ("path",), may_be_empty=True).cells("label")
    if _checksum(storage.read(url)) == previous.manifest.track_list and not any(labels):
        return listing
    typed = list_table(url).sources
    ids, rows = MediaIds([*listing.sources, *typed]), defaultdict(list)
    for row in typed:
        rows[ids.of(row)].append(row)
    sources = tuple(
        replace(row, name=source.name, media=source.media, cropped=source.cropped)
        for source in listing.sources
        for row in (rows.get(ids.of(source)) if _is_bare(source) else None) or [source]
    )
    note = f"Took the tracks, subjects and labels from {url}, for the recordings that it lists."
    return replace(listing, sources=sources, notes=(*listing.notes, note))


def write_track_list(
    dataset: Dataset, sources: Mapping[int, Source], listed: np.ndarray, written: str | None
) -> tuple[str | None, set[str]]:
    """The list's checksum, and the thumbnails. `listed` has each sample's position among `sources`.

    A list that the user has edited since it was `written` only gains rows for the recordings that it lacks.
    """
    rows, thumbnails = _rows(dataset, sources, listed)
    person = ["track", "subject", "thumbnail", "first_time", "last_time"]
    second = [f"{name}_b" for name in person] if dataset.settings.selection.people == 2 else []
    frames = _RANGES[1] if any(row.get(name) is not None for row in rows for name in _RANGES[1]) else ()
    header = ["path", *person, *second, "label", *_RANGES[0], *frames]
    data = csv_bytes(header, ([row.get(name) for name in header] for row in rows))
    url = storage.join(dataset.url, TRACK_LIST)
    if not storage.exists(url) or (found := storage.read(url)) == data or _checksum(found) == written:
        storage.write(url, data)
        return _checksum(data), thumbnails
    try:
        paths, typed = TablePaths(dataset.url), read_table(url, COLUMNS, ("path",), may_be_empty=True)
        present = [Source(*file) for path in set(typed.cells("path")) if path and (file := paths.find(path))]
    except InputError:  # It is in the user's hands, and a build from it will say what is wrong.
        return written, thumbnails
    ids = MediaIds([*present, *(row["source"] for row in rows)])
    had = set(map(ids.of, present))
    if new := [row for row in rows if ids.of(row["source"]) not in had]:
        storage.write(url, with_rows(url, COLUMNS, new))
    return written, thumbnails


def _rows(
    dataset: Dataset, sources: Mapping[int, Source], listed: np.ndarray
) -> tuple[list[dict[str, Any]], set[str]]:
    samples = rows_of(
        dataset.index, "example", "media", "track", "role", "subject", "first_time", "last_time", "frames"
    )
    seen: dict[tuple[str, int], list[tuple[int, int, float, float]]] = defaultdict(list)
    examples: dict[str, tuple[Source, str, dict[str | None, dict[int, str | None]]]] = {}
    for position, (example, media, track, role, subject, first, last, frames) in enumerate(samples):
        seen[media, track].append((frames, position, first, last))
        people = examples.setdefault(example, (sources[listed[position]], media, defaultdict(dict)))[2]
        people[role][track] = subject

    cells = {}
    for (media, track), windows in seen.items():
        _write_thumbnail(dataset, max(windows)[1], path := f"tracks/{media}-{track}.jpg")
        first, last = min(one[2] for one in windows), max(one[3] for one in windows)
        cells[media, track] = {
            "track": track,
            "thumbnail": path,
            "first_time": round(first, 2),
            "last_time": round(last, 2),
        }

    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for source, media, people in examples.values():
        # Only what was said of a named track is repeated. The rest came from elsewhere, and stays there.
        own = {"label": source.label} | {n: getattr(source.span, n) for names in _RANGES for n in names}
        said = own if source.track is not None else {}
        first_role, *second_role = people.values()
        partners = [{f"{name}_b": cell for name, cell in (cells[media, track] | {"subject": subject}).items()}
                    for role in second_role for track, subject in role.items()]  # fmt: skip
        for track, subject in first_role.items():
            for partner in partners or [{}]:
                row = {"source": source, "path": storage.public(source.media.url), "subject": subject}
                place = (
                    source.name,
                    track,
                    partner.get("track_b", 0),
                    said.get("start") or said.get("onset") or 0,
                )
                rows.setdefault((*place, str(said)), row | cells[media, track] | partner | said)
    return [rows[key] for key in sorted(rows)], {str(one["thumbnail"]) for one in cells.values()}


def _is_bare(source: Source) -> bool:
    return source.track is None and source.span == WHOLE


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _write_thumbnail(dataset: Dataset, position: int, path: str) -> None:
    (sample,) = dataset.read([position])
    face = sample.faces[sample.records["confidence"].argmax()][..., ::-1]
    picture = cv2.resize(face, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_CUBIC)
    storage.write(storage.join(dataset.url, path), cv2.imencode(".jpg", picture)[1].tobytes())
