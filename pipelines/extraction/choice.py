"""Which of the tracks in a range become examples."""

from collections.abc import Sequence

from pipelines.rejection import Rejected
from schemas.settings import Settings

_RIVAL_SHARE = 0.7


def main_track(areas: dict[int, float]) -> tuple[int, bool]:
    """The person with the most face area, and whether another came close."""
    first, *others = _by_area(areas)
    return first, bool(others) and areas[others[0]] >= _RIVAL_SHARE * areas[first]


def choose_examples(
    areas: dict[int, float], settings: Settings, track: int | None, track_b: int | None
) -> Sequence[Sequence[int]]:
    """The tracks of each example that a row asks for, out of those found in its range."""
    if not settings.selection.every_face:
        return [list(areas)]
    named = [track, track_b][: settings.selection.people]
    found = ", ".join(map(str, sorted(areas)))
    for number in named:
        if number is not None and number not in areas:
            raise Rejected("no_track", f"track {number} is not in this range, which has {found}")
    if settings.selection.example_per_track:
        return [[number] for number in sorted(areas) if track in (None, number)]
    if len(areas) < 2:
        raise Rejected("no_track", "a pair needs two people, and one was found")
    spare = iter(sorted([number for number in _by_area(areas) if number not in named][: named.count(None)]))
    return [[next(spare) if number is None else number for number in named]]


def _by_area(areas: dict[int, float]) -> list[int]:
    return sorted(areas, key=lambda track: (-areas[track], track))
