"""Joins what the user said of each row with what extraction found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pipelines import naming
from pipelines.driver.plan import Plan, Planned
from pipelines.driver.previous import IndexRow
from pipelines.extraction.choice import choose_examples
from pipelines.jobs.files import Result, StoredSample
from pipelines.rejection import Rejected
from schemas.errors import InputError


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    row: Planned
    samples: list[tuple[dict[str, Any], StoredSample]]
    """Each with the fields of its JSON member."""


def assemble(plan: Plan, results: Mapping[str, Result]) -> tuple[list[Example], list[IndexRow]]:
    """The examples, and the rows of the rejected list. Each planned row ends in one or the other."""
    examples: dict[str, Example] = {}
    rejected = []
    for row in plan.rows:
        result, source = results[row.work], row.source
        try:
            if result.reason:
                raise Rejected(result.reason, result.detail)
            for example in _examples(row, result, plan):
                _admit(example, examples)
        except Rejected as rejection:
            rejected.append(
                {
                    "source": source.name,
                    "reason": rejection.reason,
                    "detail": rejection.detail,
                    "example": naming.example_name(source, plan.settings),
                    "subject": source.subject,
                    "label": source.label,
                    "fold": row.fold,
                    "split": row.split,
                    "work": row.work if result.reason else None,
                }
            )
    return list(examples.values()), sorted(rejected, key=lambda row: (row["source"], row["example"]))


def _examples(row: Planned, result: Result, plan: Plan) -> Iterator[Example]:
    source, settings = row.source, plan.settings
    windows: dict[int, list[StoredSample]] = {}
    for stored in result.samples:
        windows.setdefault(stored.info.track, []).append(stored)
    areas = {track: own[0].info.area for track, own in windows.items()}
    for tracks in choose_examples(areas, settings, source.track, source.track_b):
        name = naming.example_name(source, settings, tracks)
        if plan.exclusions.covers(name, source.name, tracks):
            continue
        samples = [
            (
                {
                    "key": naming.sample_key(name, track, stored.info.window),
                    "example": name,
                    "source": source.name,
                    "track": track,
                    "role": naming.role(settings, place),
                    "window": stored.info.window,
                    "subject": source.subject_b if place else source.subject,
                    "label": source.label,
                    "fold": row.fold,
                    "split": row.split,
                    "apex": stored.info.apex,
                },
                stored,
            )
            for place, track in enumerate(tracks)
            for stored in windows[track]
        ]
        yield Example(name, row, samples)


def _admit(example: Example, examples: dict[str, Example]) -> None:
    """A row that names a track outranks one that asks for all the tracks of that range."""
    other = examples.setdefault(example.name, example)
    if other is example:
        return
    if (other.row.source.track is None) == (example.row.source.track is None):
        raise InputError(f"{example.row.source.name} is listed twice with the same range. List it once.")
    if other.row.source.track is None:
        examples[example.name] = example
