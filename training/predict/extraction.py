"""Faces for prediction, from the killable processes that a build uses. Each file is decoded once."""

import itertools
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from pipelines import naming
from pipelines.extraction.choice import choose_examples
from pipelines.extraction.sample_info import SampleInfo
from pipelines.faces.cache import converted
from pipelines.rejection import Rejected
from pipelines.sources.source import Source, Span
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import WorkerPool
from pipelines.workers.retry import attempt
from schemas.cpus import usable_cpus
from schemas.sample import Sample
from schemas.settings import Settings
from schemas.shard import unpack_members

_STALL_SECONDS = 60.0
_MOST_WORKERS = 8
_SPOOL_BYTES = 4 << 20


class _Recording:
    """The rows of one file. Their windows wait on disk, so memory doesn't follow the file's length."""

    def __init__(self, sources: Sequence[Source], settings: Settings) -> None:
        ranged = any(source.span != Span() for source in sources)
        if ranged and settings.profile in ("clip", "micro") and all(item.track is None for item in sources):
            settings = replace(settings, faces="main")  # What a build makes of such rows.
        self.sources, self._settings = sources, settings
        self.spool = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115
        self._outcomes: dict[str, list[tuple[SampleInfo, int, int]] | Rejected] = {}

    def extract(self, pool: WorkerPool) -> "_Recording":
        first, spans = self.sources[0], {str(item.span): item.span for item in self.sources}
        task = FileSpans(first.media, self._settings.cropped or first.cropped, spans)
        with pool.slot:
            attempt(task, self._settings, _STALL_SECONDS, pool, self._keep, self._outcomes.__setitem__)
        return self

    def _keep(self, info: SampleInfo, data: bytes) -> tuple[SampleInfo, int, int]:
        return info, self.spool.tell(), self.spool.write(data)

    def samples(self, source: Source) -> Iterator[Sample]:
        samples, settings = self._outcomes[str(source.span)], self._settings
        if isinstance(samples, Rejected):
            raise samples
        areas = {info.track: info.area for info, _, _ in samples}
        examples = choose_examples(areas, settings, source.track, source.track_b)
        places = {track: place for tracks in examples for place, track in enumerate(tracks)}
        for info, position, size in samples:
            if info.track in places:
                self.spool.seek(position)
                members = unpack_members(self.spool.read(size), info.checksum, source.name)
                role = naming.role(settings, places[info.track])
                yield Sample(settings, members, "", "", source.name, info.track, role, info.window)


def extract_sources(sources: Sequence[Source], settings: Settings) -> Generator[Iterator[Sample], None, None]:
    """For each source in turn, its samples, track by track. Reading them may raise Rejected."""
    if sources:
        converted(settings.predictor)
    workers = min(usable_cpus(), _MOST_WORKERS)
    pool = WorkerPool(workers)
    files = (
        _Recording(list(rows), settings)
        for _, rows in itertools.groupby(sources, lambda source: source.media)
    )
    with ThreadPoolExecutor(workers) as threads:
        try:
            jobs = (threads.submit(recording.extract, pool) for recording in files)
            ahead: deque[Future[_Recording]] = deque(itertools.islice(jobs, 2 * workers))
            while ahead:
                recording = ahead.popleft().result()
                ahead.extend(itertools.islice(jobs, 1))
                with recording.spool:
                    yield from map(recording.samples, recording.sources)
        finally:
            pool.stop()
