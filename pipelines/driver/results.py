"""Which work is done already, in the last build's shards or in a killed build's parts, and which is not."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace

from pipelines import naming
from pipelines.driver.plan import Plan, Planned
from pipelines.driver.previous import PreviousBuild
from pipelines.extraction.sample_info import SampleInfo
from pipelines.jobs.files import FOLDER, Bundle, Result, StoredSample, read_receipt, work_url
from pipelines.workers.file_spans import FileSpans
from schemas import storage
from schemas.settings import Settings

_MAY_PASS = ("crashed", "stalled", "vanished")
_INFO = [field.name for field in fields(SampleInfo)]
_FILE_COST = 20_000
"""What opening a file costs, in bytes of decoding."""
_BUNDLE_COST, _BUNDLE_TASKS = 256 << 20, 2000


class ResultCache:
    def __init__(self, output: str, earlier: PreviousBuild, whole_shards: set[str]) -> None:
        self._output = output
        self._receipts: set[str] = set()
        self._examples = {(row["work"], row["example"]) for row in earlier.index if row["role"]}
        known = (*_stored_results(earlier, whole_shards), *self._new_results())
        self.results = {work: result for work, result in known if result.reason not in _MAY_PASS}

    def read_receipts(self) -> None:
        self.results.update(self._new_results())

    def _new_results(self) -> Iterator[tuple[str, Result]]:
        sizes = {entry.path: entry.size for entry in storage.list_files(storage.join(self._output, FOLDER))}
        for name in [name for name in sizes if name.endswith(".receipt") and name not in self._receipts]:
            self._receipts.add(name)
            for work, result in read_receipt(work_url(self._output, name)):
                if all(p.offset + p.size <= sizes.get(p.file.partition("/")[2], 0) for p in result.samples):
                    yield work, result

    def missing(self, plan: Plan) -> list[FileSpans]:
        tasks: dict[tuple[str, bool], FileSpans] = {}
        for row in plan.rows:
            if not self._serves(row, plan.settings):
                source = row.source
                task = tasks.setdefault(
                    (row.media, source.cropped), FileSpans(source.media, source.cropped, {})
                )
                task.spans[row.work] = source.span
        return list(tasks.values())

    def _serves(self, row: Planned, settings: Settings) -> bool:
        """Shards hold only the tracks that were asked for then."""
        pair = settings.selection.people == 2
        if (result := self.results.get(row.work)) is None:
            return False
        held = {stored.info.track for stored in result.samples}
        named = {row.source.track, row.source.track_b} if pair else {row.source.track}
        if not held or len(held) == result.samples[0].info.tracks_found or named <= held:
            return True
        # The two that were chosen for this very row are still the two most seen.
        return pair and (row.work, naming.example_name(row.source, settings)) in self._examples


def _stored_results(earlier: PreviousBuild, whole_shards: set[str]) -> Iterator[tuple[str, Result]]:
    samples: dict[str, dict[tuple[int, int], StoredSample]] = defaultdict(dict)
    for row in earlier.index:
        info = SampleInfo(**{name: row[name] for name in _INFO})
        samples[row["work"]][info.track, info.window] = StoredSample(
            info, row["shard"], row["offset"], row["size"]
        )
    for work, stored in samples.items():
        if all(one.file in whole_shards for one in stored.values()):
            yield work, Result([stored[place] for place in sorted(stored)])
    for row in earlier.rejected:
        if row["work"]:
            yield row["work"], Result([], row["reason"], row["detail"])


def write_bundles(tasks: list[FileSpans], template: Bundle, workers: int) -> list[str]:
    """The largest files go first, and bundles shrink as the work runs out, so that workers end together."""
    tasks = sorted(tasks, key=lambda task: -task.media.size)
    left = sum(task.media.size + _FILE_COST for task in tasks)
    least = left / (workers * 50)
    urls: list[str] = []
    batch: list[FileSpans] = []
    cost = 0
    for task in tasks:
        batch.append(task)
        cost += task.media.size + _FILE_COST
        if cost >= min(max(left / (workers * 10), least), _BUNDLE_COST, left) or len(batch) == _BUNDLE_TASKS:
            bundle = replace(template, name=uuid.uuid4().hex, tasks=batch)
            urls.append(work_url(bundle.output, f"{bundle.name}.bundle"))
            storage.write(urls[-1], bundle.to_bytes())
            left, batch, cost = left - cost, [], 0
    return urls
