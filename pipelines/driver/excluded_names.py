"""What the names given to --exclude stand for, among the listed sources and the stored samples."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipelines import naming
from pipelines.driver.columns import Mask, is_in
from pipelines.driver.previous import StoredWindow
from pipelines.sources.source import WHOLE, Source, Span
from schemas.names import canonical_subject
from schemas.sample import INSTANT
from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class Named:
    """One face in some file, or without a track, all the faces in a range."""

    name: str
    is_person: bool
    span: Span = WHOLE
    track: int | None = None


class Names:
    """Subjects, sources, examples, and tracks written as SOURCE#NUMBER."""

    def __init__(self, names: Iterable[str], prefixes: Iterable[str]) -> None:
        self.all = set(names)
        self._canonical = functools.cache(canonical_subject)
        self._subjects: dict[str, str] = {}
        self._tracks: dict[str, list[int]] = defaultdict(list)
        starts = {"", *prefixes}
        for name in sorted(self.all):
            for prefix in filter(name.startswith, starts):  # Format 1 put a listing's before its subjects.
                self._subjects.setdefault(self._canonical(name.removeprefix(prefix)), name)
            path, _, number = name.rpartition("#")
            if path and number.isascii() and number.isdigit():
                self._tracks[path].append(int(number))

    def of_subject(self, subject: str | None) -> str | None:
        return self._subjects.get(self._canonical(subject)) if subject else None

    def may_name(self, rows: pa.Table) -> Mask:
        """For listed rows or those of an index. It rules out most of them at little cost."""
        chosen = is_in(rows["example"], self.all) | is_in(rows["source"], [*self.all, *self._tracks])
        for column in {"subject", "subject_b"}.intersection(rows.column_names):
            chosen |= is_in(rows[column], filter(self.of_subject, pc.unique(rows[column]).to_pylist()))
        return chosen

    def in_source(self, source: Source, settings: Settings, tracks: Iterable[int] = ()) -> Iterator[Named]:
        """`tracks` are those to which a row for all tracks may have given an example."""
        people = [(source.subject, source.track), (source.subject_b, source.track_b)]
        people = people[: settings.selection.people]
        for subject, track in people:
            if name := self.of_subject(subject):
                yield Named(name, True, source.span if track is None else WHOLE, track)
        yield from self._by_path(source.name)
        if (name := naming.example_name(source, settings)) in self.all:
            yield from (Named(name, False, source.span, track) for _, track in people)
        for track in tracks if settings.selection.example_per_track and source.track is None else ():
            if (name := naming.example_name(source, settings, [track])) in self.all:
                yield Named(name, False, source.span, track)

    def in_window(self, window: StoredWindow, numbered: bool) -> Iterator[Named]:
        track = window.track if numbered else None
        span = WHOLE if window.end is None else Span(window.start, window.end + 2 * INSTANT)
        if name := self.of_subject(window.subject):
            yield Named(name, True, WHOLE if numbered else span, track)
        yield from (one for one in self._by_path(window.source) if one.track in (None, track))
        if window.example in self.all:
            yield Named(window.example, False, span, track)

    def _by_path(self, path: str) -> Iterator[Named]:
        if path in self.all:
            yield Named(path, False)
        yield from (Named(f"{path}#{track}", True, WHOLE, track) for track in self._tracks.get(path, ()))
