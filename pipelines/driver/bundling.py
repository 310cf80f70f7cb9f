"""The files that still need extracting, and the bundles in which workers get them."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow.compute as pc

from pipelines import naming
from pipelines.driver.columns import Mask, is_in, rows_of
from pipelines.driver.plan import Plan
from pipelines.driver.previous import StoredWindow
from pipelines.driver.reach import trace_of
from pipelines.driver.results import ResultCache
from pipelines.extraction.numbering import KnownTrack
from pipelines.jobs.files import Bundle, work_url
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans, Result
from pipelines.workers.sharing import joined, shares
from schemas import storage
from schemas.erasure import Erasure
from schemas.groups import numbers

_FILE_COST = 20_000
"""What opening a file costs, in bytes of decoding."""
_BUNDLE_COST, _BUNDLE_FILES = 256 << 20, 2000
_WINDOWS_A_TRACE = 32


class Wanted:
    """What to ask of the workers for some rows, largest first. Most of it is made only as it is read."""

    def __init__(self, plan: Plan, cache: ResultCache, rows: Mask) -> None:
        self._plan, self._cache = plan, cache
        listed = plan.listed
        keys = listed.rows["work"].filter(rows).combine_chunks()
        recordings = numbers(
            pc.utf8_slice_codeunits(keys, 0, naming.RECORDING_DIGITS).dictionary_encode().indices
        )
        positions = np.flatnonzero(rows)
        sizes = np.fromiter(
            (listed.sources[int(row)].media.size for row in positions), np.int64, len(positions)
        )
        is_cut = (
            np.bincount(recordings, ~is_in(keys, cache.cuts))[recordings] == 0 if len(keys) else sizes > 0
        )
        self._windows = self._stored_windows(rows)

        order = np.lexsort((recordings, -sizes))
        cut, whole = order[is_cut[order]], order[~is_cut[order]]
        self._whole = positions[whole], recordings[whole]
        self.joined = False
        """Some ranges needed no more than their stretches joined, which has been done."""
        files = self._files(positions[cut], recordings[cut])
        self._shares = sorted(
            (one for file in files for one in self._undone(file)), key=lambda one: -one.size
        )
        firsts = whole[np.diff(recordings[whole], prepend=-1) != 0]
        self.files = int(recordings.max(initial=-1)) + 1
        self.count = len(firsts) + len(self._shares)
        self.size = int(sizes[firsts].sum()) + sum(one.size for one in self._shares)

    def __iter__(self) -> Iterator[FileSpans]:
        return itertools.chain(self._shares, self._files(*self._whole))

    def _files(self, positions: np.ndarray, recordings: np.ndarray) -> Iterator[FileSpans]:
        listed = self._plan.listed
        rows = zip(
            recordings,
            positions,
            rows_of(listed.rows.select(["media", "work"]).take(positions), "media", "work"),
            strict=True,
        )
        for _, group in itertools.groupby(rows, lambda row: row[0]):
            own = [(listed.sources[position], media, key) for _, position, (media, key) in group]
            (source, media, _), spans = own[0], {key: source.span for source, _, key in own}
            numbered = naming.follows_tracks(source, listed.settings)
            known = list(self._known(source.name, media, spans)) if numbered else []
            every_face = numbered and not listed.settings.selection.every_face
            yield FileSpans(source.media, source.cropped, spans, every_face, known)

    def _undone(self, file: FileSpans) -> list[FileSpans]:
        cache, settings = self._cache, self._plan.listed.settings
        long_keys = {key for key in file.spans if key in cache.cuts[key].long_spans}
        cuts = replace(cache.cuts[next(iter(file.spans))], long_spans=sorted(long_keys))
        parts = shares(file, cuts, settings)
        keys = [one.key for one in parts if one.within]
        if not keys or not all(key in cache.stretches or key in cache.failures for key in keys):
            return [one for one in parts if one.key not in cache.stretches and one.key not in cache.failures]
        answers = [
            Result.rejected(Rejected(*cache.failures[key]))
            if key in cache.failures
            else cache.stretches.pop(key)
            for key in keys
        ]
        results = joined(file, answers, cuts.long_spans, settings)
        cache.add((key, msgspec.to_builtins(result)) for key, result in results)
        self.joined = True
        return [one for one in parts if one.start_at]

    def _stored_windows(self, rows: Mask) -> dict[str | None, list[StoredWindow]]:
        """Of the numbered tracks that the last build stored from these files, by media and by source."""
        listed, previous = self._plan.listed, self._plan.previous
        numbered = rows & (np.asarray(listed.rows["track"].is_valid()) | listed.settings.selection.every_face)
        chosen = [
            is_in(previous.index[name], listed.rows[name].filter(numbered)) for name in ("media", "source")
        ]
        windows = defaultdict(list)
        for window in filter(previous.is_numbered, previous.windows(chosen[0] | chosen[1])):
            windows[window.media].append(window)
            windows[window.source].append(window)
        return windows

    def _known(self, name: str, media: str, keys: Iterable[str]) -> Iterator[KnownTrack]:
        tracks = defaultdict(list)
        for window in self._windows.get(media) or self._windows.get(name, []):
            tracks[window.track].append(window)
        for number, windows in sorted(tracks.items()):
            if trace := self._plan.previous.trace(windows[:: len(windows) // _WINDOWS_A_TRACE + 1]):
                yield KnownTrack(number, trace)
        erased: dict[Erasure, list[str]] = defaultdict(list)
        for key in keys:
            for erasure in self._plan.exclusions.by_key.get(key, ()):
                erased[erasure].append(key)
        for erasure, own in erased.items():
            holds = not erasure.trace and erasure.extractor == naming.EXTRACTOR_VERSION
            yield KnownTrack(erasure.track or 0, trace_of(erasure), own, holds)


def write_bundles(wanted: Wanted, template: Bundle, workers: int) -> list[str]:
    """Bundles shrink as the work runs out, so that workers end together."""
    urls: list[str] = []

    def bundles() -> Iterator[tuple[str, bytes]]:
        left = wanted.size + wanted.count * _FILE_COST
        least, cost, batch = left / (workers * 50), 0, []
        for file in wanted:
            batch.append(file)
            cost += file.size + _FILE_COST
            if (
                cost >= min(max(left / (workers * 10), least), _BUNDLE_COST, left)
                or len(batch) == _BUNDLE_FILES
            ):
                bundle = replace(template, name=uuid.uuid4().hex, files=batch)
                urls.append(work_url(bundle.output, f"{bundle.name}.bundle"))
                yield urls[-1], bundle.to_bytes()
                left, batch, cost = left - cost, [], 0

    storage.write_many(bundles())
    return urls
