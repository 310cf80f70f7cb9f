"""ELAN's tab-delimited exports: with a header and a column a tier, or without and a row an annotation."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pipelines.sources.annotations.eaf import Annotation, Document, LinkedMedia, linked_media, read_eaf
from pipelines.sources.annotations.elan import list_documents
from pipelines.sources.source import Listing
from pipelines.sources.table import COLUMNS
from pipelines.sources.table_paths import parent_of
from pipelines.sources.tree import is_video
from schemas import storage
from schemas.errors import InputError
from schemas.tables.grids import Grid, suffix_of
from schemas.tables.quantities import Quantities, clock_seconds, decimal
from schemas.tables.reading import Row, column_key, find_header, table_of

_FORMATS = ("ss.msec", "hh:mm:ss.ms", "msec", "hh:mm:ss:ff")
_COLUMNS = {
    "start": tuple(f"Begin Time - {unit}" for unit in _FORMATS),
    "end": tuple(f"End Time - {unit}" for unit in _FORMATS),
    "file_path": ("file",),
    "subject": ("participant",),
}
_NO_TIER = re.compile(r"(?:Begin Time|End Time|Duration) - .*|File", re.IGNORECASE)
_MEDIA_LINE = re.compile(r"#(?P<url>.+?) -- offset: (?P<ms>-?[0-9]+)")
_ANNOTATION_ID = re.compile(r"\s*\[a[0-9]+\]\Z")
_SECONDS = re.compile(r"[0-9]+[.,][0-9]+")

_Entry = tuple[str, Annotation]
"""The file that a row names, if any, and its annotation."""


def recognises(grids: Sequence[Grid]) -> bool:
    """A table that only borrows ELAN's names for its times, and has paths of media, is an ordinary one."""
    ordinary = find_header(grids, COLUMNS, ("path",))
    header = find_header(grids, _COLUMNS, ("start",))
    if header is None or not column_key(header.cells[header.places["start"]]).startswith("begintime"):
        return ordinary is None and _headerless(grids) is not None
    if ordinary is None or any(suffix_of(cell) == ".eaf" for cells in header.grid.head for cell in cells):
        return True
    return "label" not in ordinary.places and ordinary.places["path"] == header.places.get("file_path")


def list_export(url: str, grids: Sequence[Grid], tiers: Sequence[str]) -> Listing:
    media = [
        linked_media(match["url"], ms=match["ms"])
        for cells in grids[0].head
        if (match := _MEDIA_LINE.match(",".join(cells)))
    ]
    rows = _by_row(url, *found) if (found := _headerless(grids)) else _by_column(url, grids)
    files: dict[str, list[Annotation]] = {}
    for file, annotation in rows:
        files.setdefault(file, []).append(annotation)
    documents = [
        replace(_document(url, file, [] if len(files) > 1 else media), annotations=annotations)
        for file, annotations in files.items()
    ]
    if any(linked.origin for document in documents for linked in document.media):
        raise InputError(
            f"The media of {url} have a time offset, and an export doesn't say whether its times include "
            "it. Give the .eaf file as the source."
        )
    return list_documents(parent_of(url), documents or [Document(url, (), ())], tiers)


def _document(url: str, file: str, media: Sequence[LinkedMedia]) -> Document:
    """The video is named by the export's own lines, by the .eaf beside it, or by that file's name."""
    if is_video(file):
        return Document(url, [linked_media(file)], ())
    stem = posixpath.splitext(posixpath.basename(file.replace("\\", "/") or url))[0]
    eaf = storage.join(parent_of(url), f"{stem}.eaf")
    if not media and storage.exists(eaf):
        media = read_eaf(eaf).media
    return Document(eaf if file else url, media, ())


def _by_column(url: str, grids: Sequence[Grid]) -> Iterator[_Entry]:
    table = table_of(url, grids, _COLUMNS, ("start", "end"))
    numbers = Quantities(table, ("start", "end"))
    in_ms = {name: column_key(table.headers[name]).endswith("timemsec") for name in ("start", "end")}
    tiers = [header for header in table.other_headers if not _NO_TIER.fullmatch(header)]
    for row in table.rows:
        start, end = (numbers.seconds(row, name, milliseconds=ms) for name, ms in in_ms.items())
        for tier in filter(row.others.get, tiers):
            yield _entry(row, tier, row.name("subject"), start, end, row.others[tier], row.name("file_path"))


def _by_row(url: str, grid: Grid, begin: int, end: int, text: int) -> Iterator[_Entry]:
    for number, cells in enumerate((*grid.head, *grid.rest), 1):
        if any(cells) and not cells[0].startswith("#"):
            cells = [*cells, *[""] * (text + 1 - len(cells))]
            files = [cell for cell in cells[text + 1 :] if suffix_of(cell) == ".eaf"]
            participant, times = (
                cells[1] if begin == 2 else None,
                (_seconds(cells[begin]), _seconds(cells[end])),
            )
            yield _entry(
                Row(url, number, {}), cells[0], participant, *times, cells[text], "".join(files[-1:])
            )


def _entry(
    row: Row, tier: str, who: str | None, start: float | None, end: float | None, text: str, file: str | None
) -> _Entry:
    if start is None or end is None or end < start:
        raise row.error("it needs a begin time, and an end time that is no earlier. Export it again.")
    text = _ANNOTATION_ID.sub("", text)
    return file or "", Annotation(tier, who or None, start, end, text, f"row {row.number}")


def _headerless(grids: Sequence[Grid]) -> tuple[Grid, int, int, int] | None:
    """The columns of the begin time, the end time and the text.

    A row is a tier, perhaps a participant, then the begin, the end and perhaps the duration, each in the same
    few formats, and then the text.
    """
    formats: tuple[Callable[[str], object], ...] = (clock_seconds, _SECONDS.fullmatch)
    for grid in sorted(grids, key=lambda grid: grid.separator != "\t"):
        rows = [cells for cells in grid.head if any(cells) and not cells[0].startswith("#")]
        columns = list(zip(*rows, strict=False))
        for read in formats:
            timed = [at for at, cells in enumerate(columns) if all(read(cell) is not None for cell in cells)]
            if len(timed) > 1 and timed[0] in (1, 2):
                begin, end = timed[:2]
                third = 2 * end - begin
                has_duration = third in timed and all(_is_duration(row, begin, end, third) for row in rows)
                return grid, begin, end, third + (end - begin) * has_duration
    return None


def _is_duration(cells: Sequence[str], *places: int) -> bool:
    begin, end, length = (_seconds(cells[place]) or 0 for place in places)
    return abs(end - begin - length) < 0.002


def _seconds(text: str) -> float | None:
    return decimal(text) if (clock := clock_seconds(text)) is None else clock
