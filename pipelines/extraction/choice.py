"""Which of the tracks in a range become examples. `presences` has each track's `presence` in the index."""

from collections.abc import Sequence

from pipelines.rejection import Rejected
from schemas.settings import Settings

_RIVAL_SHARE = 0.7


def main_track(presences: dict[int, float]) -> tuple[int, bool]:
    """The person who is most present, and whether another came close."""
    first, *others = _most_present(presences)
    return first, bool(others) and presences[others[0]] >= _RIVAL_SHARE * presences[first]


def choose_examples(
    presences: dict[int, float], settings: Settings, track: int | None, track_b: int | None
) -> Sequence[Sequence[int]]:
    """The tracks of each example that a row asks for, out of those found in its range."""
    named = [track, track_b][: settings.selection.people]
    for number in named:
        if number is not None and number not in presences:
            found = ", ".join(map(str, sorted(presences)))
            raise Rejected("no_track", f"track {number} is not in this range, which has {found}")
    if settings.selection.people == 1:
        return [[number] for number in sorted(presences) if track in (None, number)]
    if len(presences) < 2:
        raise Rejected("no_track", "a pair needs two people, and one was found")
    others = [number for number in _most_present(presences) if number not in named]
    spare = iter(sorted(others[: named.count(None)]))
    return [[next(spare) if number is None else number for number in named]]


def _most_present(presences: dict[int, float]) -> list[int]:
    return sorted(presences, key=lambda track: (-presences[track], track))
