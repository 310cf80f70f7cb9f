"""Which work is done already, in the last build's shards or in a killed build's parts, and which is not."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace

from pipelines import naming
from pipelines.build.earlier import Earlier
from pipelines.build.plan import Plan, Planned
from pipelines.build.work import FOLDER, Order, Result, Stored, Task, read_receipt, work_url
from pipelines.extraction.piece import Piece
from schemas import storage
from schemas.settings import Settings

_MAY_PASS = ("crashed", "stalled", "vanished")
_PIECE = [field.name for field in fields(Piece)]
_FILE_COST = 20_000
"""What opening a file costs, in bytes of decoding."""
_ORDER_COST, _ORDER_TASKS = 256 << 20, 2000


class Ledger:
    def __init__(self, output: str, earlier: Earlier, whole_shards: set[str]) -> None:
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
                if all(p.offset + p.size <= sizes.get(p.file.partition("/")[2], 0) for p in result.pieces):
                    yield work, result

    def missing(self, plan: Plan) -> list[Task]:
        tasks: dict[tuple[str, bool], Task] = {}
        for row in plan.rows:
            if not self._serves(row, plan.settings):
                source = row.source
                task = tasks.setdefault((row.media, source.cropped), Task(source.media, source.cropped, {}))
                task.spans[row.work] = source.span
        return list(tasks.values())

    def _serves(self, row: Planned, settings: Settings) -> bool:
        """Shards hold only the tracks that were asked for then."""
        pair = settings.faces == "pair"
        if (result := self.results.get(row.work)) is None:
            return False
        held = {stored.piece.track for stored in result.pieces}
        named = {row.source.track, row.source.track_b} if pair else {row.source.track}
        if not held or len(held) == result.pieces[0].piece.tracks_found or named <= held:
            return True
        # The two that were chosen for this very row are still the two most seen.
        return pair and (row.work, naming.example_name(row.source, settings)) in self._examples


def _stored_results(earlier: Earlier, whole_shards: set[str]) -> Iterator[tuple[str, Result]]:
    pieces: dict[str, dict[tuple[int, int], Stored]] = defaultdict(dict)
    for row in earlier.index:
        piece = Piece(*[row[name] for name in _PIECE])
        pieces[row["work"]][piece.track, piece.window] = Stored(
            piece, row["shard"], row["offset"], row["size"]
        )
    for work, stored in pieces.items():
        if all(one.file in whole_shards for one in stored.values()):
            yield work, Result([stored[place] for place in sorted(stored)])
    for row in earlier.rejected:
        if row["work"]:
            yield row["work"], Result([], row["reason"], row["detail"])


def write_orders(tasks: list[Task], template: Order, workers: int) -> list[str]:
    """The largest files go first, and orders shrink as the work runs out, so that workers end together."""
    tasks = sorted(tasks, key=lambda task: -task.media.size)
    left = sum(task.media.size + _FILE_COST for task in tasks)
    least = left / (workers * 50)
    urls: list[str] = []
    batch: list[Task] = []
    cost = 0
    for task in tasks:
        batch.append(task)
        cost += task.media.size + _FILE_COST
        if cost >= min(max(left / (workers * 10), least), _ORDER_COST, left) or len(batch) == _ORDER_TASKS:
            order = replace(template, name=uuid.uuid4().hex, tasks=batch)
            urls.append(work_url(order.output, f"{order.name}.order"))
            storage.write(urls[-1], order.to_bytes())
            left, batch, cost = left - cost, [], 0
    return urls
