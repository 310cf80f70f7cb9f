"""Joins what the user said of each row with what extraction found."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipelines import naming
from pipelines.driver.columns import Mask, Positions, rows_of
from pipelines.driver.joined_tracks import Tracks, joined_tracks, overlap
from pipelines.driver.plan import Plan
from pipelines.driver.results import ResultCache
from pipelines.extraction.choice import choose_examples
from pipelines.extraction.sample_info import decode_tracks
from pipelines.rejection import Rejected
from pipelines.sources.source import Source
from schemas.errors import InputError


@dataclass(frozen=True, slots=True)
class Assembly:
    """Each listed row gives samples, is rejected, is `missing`, or is joined to another."""

    rows: Positions
    """The listed row of each sample. An example's samples are adjacent and in order."""
    positions: Positions
    """In the cache."""
    roles: Positions
    """Each sample's place among the profile's roles."""
    examples: pa.ChunkedArray
    rejected: dict[int, tuple[str, str]]
    """A reason and its detail, by listed row."""
    missing: Mask
    """The listed rows that need extracting."""


@dataclass(slots=True)
class _Example:
    row: int
    people: list[Positions] = field(default_factory=list)


class _Missing(Exception):
    """The cache lacks a track that a row needs. Shards hold only those that were asked for then."""


def assemble(plan: Plan, cache: ResultCache) -> Assembly:
    listed = plan.listed
    positions, starts, ends = cache.by_row()
    numbered = np.asarray(listed.rows["track"].is_valid()) | listed.settings.selection.every_face
    missing, rejected = np.zeros(len(numbered), bool), {}
    for row, _, _, key in listed.each(~numbered & (starts == ends)) if cache.failures else ():
        if key in cache.failures:
            rejected[row] = cache.failures[key]
    missing[~numbered & (starts == ends)] = True
    missing[list(rejected)] = False

    recordings: dict[str, dict[int, Source]] = defaultdict(dict)
    for row, source, _, _ in listed.each(numbered):
        recordings[source.name][row] = source
    chooser, examples = _Chooser(plan, cache), dict[str, _Example]()
    for rows in recordings.values():
        for row, tracks in joined_tracks(rows, listed.settings.selection.people):
            try:
                for name, people in chooser.examples(row, tracks, positions[starts[row] : ends[row]]):
                    # A row that names a track outranks one that asks for all the tracks of that range.
                    if name not in examples or rows[row].track is not None:
                        examples[name] = _Example(row, people)
            except Rejected as rejection:
                rejected[row] = rejection.reason, rejection.detail
            except _Missing:
                missing[row] = True

    counts = np.where(numbered, 0, ends - starts)
    plain = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(plain)) - np.repeat(np.cumsum(counts) - counts, counts)
    parts = [
        (name, one.row, role, own) for name, one in examples.items() for role, own in enumerate(one.people)
    ]
    sizes = [len(own) for *_, own in parts]
    names = pa.array([name for name, *_ in parts], pa.string()).take(np.repeat(np.arange(len(parts)), sizes))
    return Assembly(
        np.concatenate([plain, np.repeat(np.array([part[1] for part in parts], np.intp), sizes)]),
        np.concatenate([positions[starts[plain] + within], *(own for *_, own in parts)]),
        np.concatenate([0 * plain, np.repeat(np.array([part[2] for part in parts], np.intp), sizes)]),
        pa.chunked_array([*listed.rows["example"].take(plain).chunks, names], pa.string()),
        rejected,
        missing,
    )


def check_distinct(plan: Plan) -> None:
    names = plan.listed.rows["example"].combine_chunks().dictionary_encode().indices.to_numpy()
    if len(repeated := np.flatnonzero(np.bincount(names)[names] > 1)):
        name = plan.listed.sources[repeated[0]].name
        raise InputError(f"{name} is listed twice with the same range. List it once.")


class _Chooser:
    """For the rows of recordings whose tracks are numbered."""

    def __init__(self, plan: Plan, cache: ResultCache) -> None:
        self._plan, self._cache = plan, cache
        index = plan.previous.index.select(["work", "example", "role"])
        self._pairs = set(rows_of(index.filter(index["role"].is_valid()), "work", "example"))

    def examples(self, row: int, named: Tracks, positions: Positions) -> list[tuple[str, list[Positions]]]:
        """Each example's name, and the samples of each of its people."""
        listed = self._plan.listed
        key, name = (listed.rows[column][row].as_py() for column in ("work", "example"))
        try:
            return self._choose(listed.sources[row], key, name, named, positions)
        except _Missing:
            if failure := self._cache.failures.get(key) or self._cache.failures.get(key + name):
                raise Rejected(*failure) from None
            raise

    def _choose(
        self, source: Source, key: str, name: str, named: Tracks, positions: Positions
    ) -> list[tuple[str, list[Positions]]]:
        if not len(positions):
            raise _Missing
        settings, erased = self._plan.listed.settings, self._plan.exclusions.tracks(key)
        samples = self._cache.take(positions, ["track", "presence", "first_time", "last_time", "track_set"])
        tracks, presences, first_times, last_times = (samples[column].to_numpy() for column in range(4))
        found = {track for track in decode_tracks(samples["track_set"][0].as_py()) if track not in erased}
        if not found:
            raise Rejected("excluded", "every face in it is excluded")
        # The two that were chosen for this very row are still the two most present.
        wanted = frozenset().union(*named) if all(named) or (key, name) in self._pairs else found
        if not wanted & found <= set(tracks.tolist()):
            raise _Missing
        present = dict.fromkeys(found, 0.0) | {
            t: p for t, p in zip(tracks.tolist(), presences, strict=True) if t in found
        }
        firsts = [
            own if own is None or own in found else min(joined & found, default=own)
            for own, joined in zip((source.track, source.track_b), named, strict=False)
        ]

        def samples_of(track: int, joined: frozenset[int]) -> Positions:
            own = np.flatnonzero(np.isin(tracks, list(joined & found | {track})))
            if len(joined) > 1 and overlap(first_times[own], last_times[own]):
                raise InputError(
                    f"Tracks {', '.join(map(str, sorted(joined)))} of {source.name} have one subject, but "
                    "are in view together. Give each person a name of their own."
                )
            return np.asarray(positions[own[np.argsort(first_times[own], kind="stable")]])

        return [
            (
                naming.example_name(source, settings, chosen if source.track is None else ()),
                [samples_of(track, joined) for track, joined in zip(chosen, named, strict=True)],
            )
            for chosen in choose_examples(present, settings, *[*firsts, None][:2])
        ]
