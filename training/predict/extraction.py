"""Faces for prediction, from the killable processes that a build uses. Each file is decoded once."""

import itertools
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from pipelines import naming
from pipelines.extraction.choice import choose_examples
from pipelines.extraction.spool import Spool
from pipelines.faces.cache import prepare
from pipelines.rejection import Rejected
from pipelines.sources.source import WHOLE, Source
from pipelines.workers.file_spans import FileSpans, Place, Result
from pipelines.workers.pool import WorkerPool
from pipelines.workers.retry import attempt
from pipelines.workers.sharing import joined, shares
from schemas.cpus import usable_cpus
from schemas.sample import Sample
from schemas.settings import Settings
from schemas.shard import unpack_members

_STALL_SECONDS = 60.0
_MOST_WORKERS = 8


class _Recording:
    """The rows of one file. Their windows wait on disk, so memory doesn't follow the file's length."""

    def __init__(self, sources: Sequence[Source], settings: Settings, pool: WorkerPool) -> None:
        ranged = any(source.span != WHOLE for source in sources)
        if ranged and settings.profile in ("clip", "micro") and all(item.track is None for item in sources):
            settings = replace(settings, faces="main")  # What a build makes of such rows.
        self.sources, self._settings, self._pool = sources, settings, pool
        self.spool, self._spooling = Spool(), threading.Lock()
        self._results: dict[str, Result] = {}

    def extract(self) -> _Recording:
        first, spans = self.sources[0], {str(item.span): item.span for item in self.sources}
        file = FileSpans(first.media, self._settings.cropped or first.cropped, spans)
        self._ask(file)
        if cuts := next((result.cuts for result in self._results.values() if result.cuts), None):
            parts = shares(file, cuts, self._settings)
            with ThreadPoolExecutor(_MOST_WORKERS) as threads:
                list(threads.map(self._ask, parts))
            answers = [self._results.pop(part.key) for part in parts if part.within]
            self._results.update(joined(file, answers, cuts.long_spans, self._settings))
        return self

    def _ask(self, file: FileSpans) -> None:
        with self._pool.slot:
            attempt(file, self._settings, _STALL_SECONDS, self._pool, self._keep, self._results.__setitem__)

    def _keep(self, data: bytes) -> Place:
        with self._spooling:
            return "", self.spool.add(data), len(data)

    def samples(self, source: Source) -> Iterator[Sample]:
        result, settings = self._results[str(source.span)], self._settings
        if result.reason:
            raise Rejected(result.reason, result.detail)
        presences = {info.track: info.presence or 0.0 for info in result.infos}
        examples = choose_examples(presences, settings, source.track, source.track_b)
        places = {track: place for tracks in examples for place, track in enumerate(tracks)}
        for info, (_, number, _) in zip(result.infos, result.places, strict=True):
            if info.track in places:
                members = unpack_members(self.spool.read(number), info.checksum, source.name)
                role = naming.role(settings, places[info.track])
                yield Sample(settings, members, "", "", source.name, info.track, role, info.window)


def extract_sources(sources: Sequence[Source], settings: Settings) -> Generator[Iterator[Sample]]:
    """For each source in turn, its samples, track by track. Reading them may raise Rejected."""
    if sources:
        prepare(settings)
    workers = min(usable_cpus(), _MOST_WORKERS)
    pool = WorkerPool(workers)
    files = (
        _Recording(list(rows), settings, pool)
        for _, rows in itertools.groupby(sources, lambda source: source.media)
    )
    with ThreadPoolExecutor(workers) as threads:
        try:
            jobs = (threads.submit(recording.extract) for recording in files)
            ahead: deque[Future[_Recording]] = deque(itertools.islice(jobs, 2 * workers))
            while ahead:
                recording = ahead.popleft().result()
                ahead.extend(itertools.islice(jobs, 1))
                with recording.spool:
                    yield from map(recording.samples, recording.sources)
        finally:
            pool.stop()
