"""The media of a BORIS observation. They play one after another, and its clock runs on across them."""

import bisect
import itertools
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipelines.sources.source import Media, Span
from pipelines.sources.table_paths import TablePaths
from schemas import storage
from schemas.tables.quantities import clock_seconds, decimal
from schemas.tables.reading import Row, Table, column_key

_TIME_STEP = 0.001
"""BORIS writes milliseconds."""
_LENGTH_TOLERANCE = 1.0
"""Seconds a file by which BORIS's lengths and the container's may differ."""


@dataclass(frozen=True, slots=True)
class Playlist:
    links: Sequence[str]
    starts: Sequence[float]
    """The observation's time at which each file begins."""
    paths: TablePaths

    def ranges(self, row: Row, start: float, stop: float) -> Iterator[tuple[str, Media, Span]]:
        """An event's range in each file that it touches. A point event gives the frame shown at its time."""
        first = bisect.bisect_right(self.starts, start) - 1
        if first < 0:
            raise row.error(f"it lies before the media begin, at the time offset of {self.starts[0]:g} s.")
        if start == stop:
            stop += _TIME_STEP
            start = max(stop - 1 / self._frame_rate(row, first), self.starts[first])
        for place in range(first, bisect.bisect_left(self.starts, stop)):
            begin, end = self.starts[place], min((stop, *self.starts[place + 1 : place + 2]))
            span = Span(round(max(start - begin, 0), 6), round(end - begin, 6))
            yield *_located(row, self.links[place], self.paths), span

    def _frame_rate(self, row: Row, place: int) -> float:
        rates = _first_player(row.cells.get("fps", ""))
        if not (rate := decimal(rates[min(place, len(rates) - 1)])) or rate < 0:
            raise row.error("a point event needs the column FPS, to find its frame. Keep it in the export.")
        return rate


def playlists(table: Table, rows: Sequence[Row], paths: TablePaths) -> dict[str | None, Playlist]:
    """Each observation's playlist, by its id. `rows` are the events in the order of their times."""
    observations: dict[str | None, dict[str, Row]] = {}
    for row in rows:
        observations.setdefault(row.name("observation_id"), {}).setdefault(
            row.required("media_file_name"), row
        )
    found = {name: _playlist(table, files, paths) for name, files in observations.items()}
    links: dict[str, str] = {}
    for files in observations.values():
        for link, row in files.items():
            located = paths.find_linked([link])
            if located and _folder(first := links.setdefault(located[0], link)) != _folder(link):
                raise row.error(
                    f"{link} and {first} would both be {located[0]}. Keep each in its own folder."
                )
    return found


def _playlist(table: Table, files: dict[str, Row], paths: TablePaths) -> Playlist:
    """Recent exports list the files and their lengths. Older ones need the files to be measured."""
    row = next(iter(files.values()))
    titles = [(column_key(cells[0]), cells[1]) for cells in table.titles if len(cells) > 1 and cells[1]]
    listed = [link for title, link in titles if title == "player1"]
    if row.cells.get("source", "").lower().startswith("player #1:"):
        listed = _first_player(row.cells["source"].partition(":")[2])
    links = listed or list(files)
    lengths = list(filter(None, map(decimal, _first_player(row.cells.get("media_duration_s", "")))))
    if len(listed) != 1 and len(lengths) != len(links):
        lengths = _measured(row, links, paths)
    text = row.text("time_offset_s") or dict(titles).get("timeoffsets", "0")
    if (offset := clock_seconds(text) or decimal(text)) is None:
        raise row.error(f"the time offset is {text!r}. Give seconds.")
    return Playlist(links, list(itertools.accumulate(lengths[: len(links) - 1], initial=offset)), paths)


def _measured(row: Row, links: Sequence[str], paths: TablePaths) -> list[float]:
    total = decimal(row.cells.get("total_length", ""))
    if total is None and len(links) == 1:
        return []
    lengths = [_length(row, _located(row, link, paths)[1]) for link in links]
    if total is None or abs(sum(lengths) - total) > _LENGTH_TOLERANCE * len(links):
        stated = "doesn't give the total length" if total is None else f"gives a total length of {total:g} s"
        raise row.error(
            f"BORIS's times run on across an observation's media, and can't be placed: it {stated}, and "
            f"{', '.join(links)} last {sum(lengths):g} s. Use the media as they were coded, or export again "
            "with BORIS 8 or later, which lists each file's length."
        )
    # BORIS's clock ran on by its own measure of each file, which is often a frame short of the container's.
    return [length - (sum(lengths) - total) / len(links) for length in lengths]


def _length(row: Row, media: Media) -> float:
    import av

    with storage.open_reader(media.url, media.size) as file:
        try:
            with av.open(file, "r") as container:
                duration = container.duration
        except av.FFmpegError, OSError:
            duration = None
    if not duration:
        raise row.error(f"the length of {media.url} can't be read, and BORIS's times depend on it. Check it.")
    return duration / av.time_base


def _located(row: Row, link: str, paths: TablePaths) -> tuple[str, Media]:
    if found := paths.find_linked([link]):
        return found
    raise row.error(f"there is no file {link}. Put it beside the export, or in a folder below.")


def _first_player(cell: str) -> list[str]:
    """From `a;b|c`, in which semicolons part the files and bars the players."""
    return [part.strip() for part in cell.partition("|")[0].split(";")]


def _folder(link: str) -> str:
    return posixpath.basename(posixpath.dirname(link.replace("\\", "/")))
