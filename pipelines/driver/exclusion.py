"""Who and what stays out of a data set, in this build and all later ones.

An excluded name becomes an `Erasure` for each face that it stands for. From then on the face stays out
whatever its file, track or subject is called.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pipelines import naming
from pipelines.driver.columns import Mask, is_in
from pipelines.driver.excluded_names import Named, Names
from pipelines.driver.listed import Listed
from pipelines.driver.marks import FileFinder
from pipelines.driver.old_paths import as_listed_then, stored_source
from pipelines.driver.options import BuildOptions
from pipelines.driver.previous import PreviousBuild, StoredWindow
from pipelines.driver.reach import leaves_out, reaches, row_digests, with_span, with_trace
from pipelines.sources.exclusions import read_exclusions
from pipelines.sources.source import Source
from schemas.erasure import Erasure, FileMark
from schemas.errors import InputError
from schemas.names import canonical_subject

_SHOWN = 5
_FORMAT_1_TRACKS = range(64)


@dataclass(slots=True)
class Exclusions:
    names: set[str]
    left_out: Mask
    """The listed sources that are not even decoded."""
    erased_examples: set[str] = field(default_factory=set)
    """Of the previous index."""
    erasures: list[Erasure] = field(default_factory=list)
    by_key: dict[str, list[Erasure]] = field(default_factory=dict)
    """The erased tracks in each range whose other tracks are kept, by its cache key."""
    restored_media: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def tracks(self, key: str) -> set[int | None]:
        return {one.track for one in self.by_key.get(key, ())}


@dataclass(frozen=True, slots=True)
class _Found:
    named: Named
    media: str | None
    source: Source | None
    """The file, where it can be reached."""
    path: str


def exclude(
    options: BuildOptions, listed: Listed, previous: PreviousBuild, prefixes: dict[str, str]
) -> Exclusions:
    manifest = previous.manifest
    stored = set(manifest.excluded if manifest else ())
    asked = _names_in(options.exclude, previous)
    exclusions = Exclusions(stored | asked, np.zeros(len(listed.sources), bool))
    if not (exclusions.names or options.restore):
        return exclusions
    names = Names(exclusions.names, manifest.prefixes.values() if manifest else ())
    finder = FileFinder(listed)
    windows = list(previous.windows(names.may_name(previous.index)))
    rows = [
        (position, media, named)
        for position, source, media, _ in listed.each(names.may_name(listed.rows))
        for named in names.in_source(source, listed.settings)
    ]
    found = [
        *_in_windows(names, windows, listed, previous),
        *(_Found(named, media, listed.sources[at], listed.sources[at].name) for at, media, named in rows),
    ]
    if manifest and manifest.format_version == 1:
        found = _with_format_1(found, Names(stored, manifest.prefixes.values()), listed, previous, prefixes)
    known = {*stored, *(one.named.name for one in found)}
    if unknown := sorted(name for name in asked - known if names.of_subject(name) not in known):
        raise InputError(
            f"--exclude names {', '.join(unknown[:_SHOWN])}, which is no subject, source or example here, so "
            "nothing was erased. Spell it as the index does."
        )
    exclusions.erased_examples = {
        one.example for one in windows if any(names.in_window(one, previous.is_numbered(one)))
    }
    exclusions.erasures = list(manifest.erasures if manifest else ())
    named_rows = {(position, named.name) for position, _, named in rows}
    exclusions.erasures += _new_erasures(found, named_rows, exclusions, finder, listed, previous)
    if options.restore:
        _restore(exclusions, _names_in(options.restore, previous), asked, finder)

    for position, _, named in rows:  # Even a track that no other row leaves out.
        source = listed.sources[position]
        if named.name in exclusions.names and named.track in (None, source.track, source.track_b):
            exclusions.left_out[position] = True
    for erasure, own in zip(exclusions.erasures, _rows_in(exclusions.erasures, finder, listed), strict=True):
        for position, source, media, key in own:
            if reaches(erasure, source, listed.settings) and not row_digests(source, media) & set(
                erasure.spared
            ):
                if leaves_out(erasure, source, listed.settings):
                    exclusions.left_out[position] = True
                elif erasure not in exclusions.by_key.setdefault(key, []):
                    exclusions.by_key[key].append(erasure)
    return exclusions


def _names_in(url: str | None, previous: PreviousBuild) -> set[str]:
    """A sample's key stands for its example."""
    names = read_exclusions(url) if url else []
    samples = previous.index.select(["key", "example"]).filter(is_in(previous.index["key"], names))
    examples = dict(zip(*samples.to_pydict().values(), strict=True))
    return {examples.get(name, name) for name in names}


def _in_windows(
    names: Names, windows: list[StoredWindow], listed: Listed, previous: PreviousBuild
) -> Iterator[_Found]:
    sources = {media: source for _, source, media, _ in listed.in_files({one.media for one in windows})}
    seen = set()
    for window in windows:
        for named in names.in_window(window, previous.is_numbered(window)):
            if previous.manifest and (named, window.source) not in seen:
                seen.add((named, window.source))
                source = sources.get(window.media or "") or stored_source(window, previous.manifest, listed)
                media = listed.media_ids.of(source) if source else window.media
                yield _Found(named, media, source, window.source)


def _with_format_1(
    found: list[_Found], names: Names, listed: Listed, previous: PreviousBuild, prefixes: dict[str, str]
) -> list[_Found]:
    """Format 1 kept names alone, and this build may list their files under other names."""
    assert previous.manifest
    for source in (*listed.sources, *as_listed_then(previous.manifest, listed, prefixes)):
        for named in names.in_source(source, previous.manifest.settings, _FORMAT_1_TRACKS):
            found.append(_Found(named, listed.media_ids.of(source), source, source.name))
    return found


def _rows_in(
    erasures: list[Erasure], finder: FileFinder, listed: Listed
) -> list[list[tuple[int, Source, str, str]]]:
    """For each erasure, the listed rows of its file and of copies of it."""
    files, rows = finder.find([one.file for one in erasures]), defaultdict(list)
    for row in listed.in_files(set().union(*files)):
        rows[row[2]].append(row)
    return [[row for media in sorted(own) for row in rows[media]] for own in files]


def _new_erasures(
    found: list[_Found],
    named_rows: set[tuple[int, str]],
    exclusions: Exclusions,
    finder: FileFinder,
    listed: Listed,
    previous: PreviousBuild,
) -> Iterator[Erasure]:
    """One for each face that has none yet. What the index says of a face is surer than a row's range."""
    had = defaultdict(list)
    for erasure in exclusions.erasures:
        had[erasure.name, erasure.file.media].append(erasure)
    marks = iter(finder.marks([one.source for one in found if one.source]))
    new: list[tuple[Erasure, Named]] = []
    for one in found:
        named, mark = one.named, next(marks) if one.source else FileMark(one.path, one.media)
        erasure = with_span(
            Erasure(named.name, replace(mark, source=one.path), track=named.track), named.span
        )
        others = had[named.name, one.media]
        covered = one.source and named.track is None and named.span == one.source.span
        if not any(
            replace(other, file=erasure.file, trace=(), spared=(), extractor=1) == erasure
            or (covered and one.source and _takes(other, one.source, listed))
            for other in others
        ):
            others.append(erasure)
            new.append((erasure, named))

    erasures = [erasure for erasure, _ in new]
    own_rows = _rows_in(erasures, finder, listed)
    files = {row[2] for rows in own_rows for row in rows} | {erasure.file.media for erasure in erasures}
    stored = defaultdict(list)
    near = is_in(previous.index["media"], files) | is_in(
        previous.index["source"], (e.file.source for e in erasures)
    )
    for window in previous.windows(near):
        stored[window.media or window.source].append(window)
    kept = {window.example for own in stored.values() for window in own} - exclusions.erased_examples
    listed_names = {name for _, name in named_rows}
    version = previous.manifest.format_version if previous.manifest else None
    for (erasure, named), rows in zip(new, own_rows, strict=True):
        spared = set[str]()
        for position, source, media, _ in rows:
            if not reaches(erasure, source, listed.settings) or (position, named.name) in named_rows:
                continue
            tracks = [] if erasure.track is None else [erasure.track]
            beside = named.name in listed_names and leaves_out(erasure, source, listed.settings)
            is_kept = beside or naming.example_name(source, listed.settings, tracks) in kept
            if is_kept and (source.subject or not named.is_person):
                spared |= row_digests(source, media)
        windows = stored.get(erasure.file.media or "") or stored[erasure.file.source]
        trace = previous.trace(one for one in windows if one.track == erasure.track)
        extractor = 1 if version == 1 else naming.EXTRACTOR_VERSION
        yield replace(with_trace(erasure, trace), spared=tuple(sorted(spared)), extractor=extractor)


def _takes(erasure: Erasure, source: Source, listed: Listed) -> bool:
    return reaches(erasure, source, listed.settings) and leaves_out(erasure, source, listed.settings)


def _face(erasure: Erasure) -> tuple[object, ...]:
    return erasure.file.media, (erasure.seconds, erasure.frames) if erasure.track is None else erasure.track


def _restore(exclusions: Exclusions, names: Iterable[str], asked: set[str], finder: FileFinder) -> None:
    for name in names:
        spelling = canonical_subject(name)
        if spelling in map(canonical_subject, asked):
            raise InputError(f"{name} is named by both --exclude and --restore. Leave it out of one.")
        own = [
            e for e in exclusions.erasures if spelling == canonical_subject(e.name) or name == e.file.source
        ]
        spellings = {other for other in exclusions.names if canonical_subject(other) == spelling}
        if not (own or spellings):
            exclusions.notes.append(f"--restore names {name}, which is not excluded.")
        # Format 1 noted a subject's examples and tracks as names of their own.
        faces = set(map(_face, own))
        own += [one for one in exclusions.erasures if one.extractor == 1 and _face(one) in faces]
        exclusions.erasures = [one for one in exclusions.erasures if one not in own]
        exclusions.names -= spellings | (
            {one.name for one in own} - {one.name for one in exclusions.erasures}
        )
        exclusions.restored_media.update(*finder.find([one.file for one in own]))
