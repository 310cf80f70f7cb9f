"""Track numbers that last from build to build, and the tracks that must stay erased.

Another version of the tracker may split, join or order people differently. Labels and exclusions name tracks
by number, so a track keeps the number of the stored track that was in its place.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipelines.faces.fragment import FragmentInfo
from pipelines.faces.identity import Person
from pipelines.faces.trace import Run, shared_frames


@dataclass(frozen=True, slots=True)
class KnownTrack:
    """A track that an earlier build stored or erased."""

    number: int
    trace: list[Run]
    erased_from: list[str] = field(default_factory=list)
    """Cache keys."""
    number_holds: bool = False
    """It has no trace, but this very tracker numbered it."""


def number_tracks(
    people: Sequence[Person], known: Sequence[KnownTrack]
) -> tuple[dict[int, Person], dict[int, set[str]]]:
    """The tracks by number, and the cache keys that each is erased from."""
    if not known:
        return dict(enumerate(people)), {}
    overlaps = {place: _overlaps(one, known) for person in people for place, one in person.fragments.items()}
    claims: Counter[tuple[int, int]] = Counter()
    for order, person in enumerate(people):
        for number, frames in (best for place in person.fragments for best in overlaps[place].most_common(1)):
            claims[order, number] += frames
    owners: dict[int, int] = {}
    for (order, number), _ in claims.most_common():
        owners.setdefault(number, order)

    taken = {track.number for track in known if not track.number_holds}
    fresh = itertools.count(max(len(people), 1 + max(track.number for track in known)))
    tracks: dict[int, dict[int, FragmentInfo]] = {}
    for order, person in enumerate(people):
        won = [number for number, owner in owners.items() if owner == order]
        usual = won[0] if won else next(fresh) if order in taken else order
        for place, fragment in person.fragments.items():  # Tracks that were apart stay apart.
            own = next((number for number, _ in overlaps[place].most_common(1) if number in won), usual)
            tracks.setdefault(own, {})[place] = fragment

    erased: dict[int, set[str]] = {}
    for track in (track for track in known if track.erased_from):
        found = {n for n, places in tracks.items() if any(track.number in overlaps[p] for p in places)}
        if track.number_holds:
            found.add(track.number)
        # A face that can't be placed may be any track that no earlier build stored.
        for number in found or tracks.keys() - owners.keys():
            erased.setdefault(number, set()).update(track.erased_from)
    return {number: Person(fragments) for number, fragments in sorted(tracks.items())}, erased


def shows_erased(fragment: FragmentInfo, known: Sequence[KnownTrack], key: str) -> bool:
    return any(shared_frames(fragment.run, track.trace) for track in known if key in track.erased_from)


def _overlaps(fragment: FragmentInfo, known: Sequence[KnownTrack]) -> Counter[int]:
    frames: Counter[int] = Counter()
    for track in known:
        frames[track.number] += shared_frames(fragment.run, track.trace)
    return +frames
