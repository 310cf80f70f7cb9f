"""Who is who in one recording: joins fragments into people. In doubt it leaves them apart.

Distances are face distances (`schemas.descriptors.directions`).
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pipelines.faces.appearance import surroundings_thumbnail
from pipelines.faces.fragment import FragmentInfo
from schemas.descriptors import LENGTH, decode_descriptors, directions
from schemas.geometry import Floats
from schemas.people import SAME_PERSON

IN_PLACE = 0.42
"""Takes the place of SAME_PERSON for two faces with the same place, size and surroundings."""
_UNCLEAR_IN_PLACE = 0.6
ALIKE_SURROUNDINGS = 0.05
"""One minus the correlation of their thumbnails."""
_SURE_FRAMES, _SURE_SECONDS = 3, 0.4
_BRIEF_SECONDS = 1.0
_SETTINGS_KEPT = 32


class Person:
    """Fragments, by their positions in a recording's list."""

    def __init__(self, fragments: dict[int, FragmentInfo]) -> None:
        self.fragments = fragments

    def joined(self, other: Person) -> Person:
        return Person(self.fragments | other.fragments)

    @cached_property
    def clarity(self) -> float:
        return sum(one.clarity for one in self.fragments.values())

    @cached_property
    def descriptor(self) -> Floats | None:
        """The mean over the clear views, or failing those over all."""
        described = [one for one in self.fragments.values() if one.descriptor]
        if not described:
            return None
        weights = [one.clarity if self.clarity else 1 for one in described]
        mean = np.average(decode_descriptors(one.descriptor for one in described), 0, weights)
        return np.asarray(mean, np.float32)

    @cached_property
    def direction(self) -> Floats:
        return np.full(LENGTH, np.nan, np.float32) if self.descriptor is None else directions(self.descriptor)

    @cached_property
    def settings(self) -> tuple[Floats, Floats]:
        """Where its longest fragments began and ended, as x, y and side, and the surroundings there."""
        longest = sorted(self.fragments.values(), key=lambda one: -one.frames)[:_SETTINGS_KEPT]
        places = [point[1:] for one in longest for point in (one.run[0], one.run[-1])]
        around = [surroundings_thumbnail(np.frombuffer(one.surroundings, np.uint8)) for one in longest]
        return np.array(places, np.float32), np.repeat(around, 2, axis=0)

    @cached_property
    def extents(self) -> Floats:
        return np.array(sorted((one.first, one.last) for one in self.fragments.values()), np.float32)

    def meets(self, other: Person) -> bool:
        """Whether the two were ever in view together, so that they can't be one."""
        (starts, ends), (other_starts, other_ends) = self.extents.T, other.extents.T
        return bool((starts.searchsorted(other_ends, "right") > ends.searchsorted(other_starts)).any())

    def shares_a_setting(self, other: Person) -> bool:
        (places, around), (other_places, other_around) = self.settings, other.settings
        sides = np.maximum(places[:, None, 2], other_places[:, 2])
        apart = np.abs(places[:, None] - other_places) / sides[..., None]
        ours, theirs = np.nonzero((apart < (1, 1, 0.35)).all(axis=2))
        return bool(((around[ours] * other_around[theirs]).sum(axis=1) > 1 - ALIKE_SURROUNDINGS).any())


def find_match(person: Person, others: Sequence[Person]) -> int | None:
    """The position of the one among `others` who is this person."""
    if not others:
        return None
    distances = 1 - np.array([other.direction for other in others]) @ person.direction
    # A face without a descriptor comes after all that are near enough.
    for place in np.argsort(distances, kind="stable").tolist():
        other, distance = others[place], distances[place]
        clear = person.clarity and other.clarity
        if distance >= (IN_PLACE if clear else _UNCLEAR_IN_PLACE) or person.meets(other):
            continue
        if (clear and distance < SAME_PERSON) or person.shares_a_setting(other):
            return int(place)
    return None


def find_people(fragments: Sequence[FragmentInfo], frames: int, fps: float | None = None) -> list[Person]:
    """By first appearance and then from the left, with those seen only briefly last. Flickers are left out.

    Appearances count in half seconds, so that the order seldom depends on the frames that --fps keeps.
    """
    people = _across_stretches(fragments)
    if fragments and max(one.first for one in fragments) > min(one.last for one in fragments):
        people = _by_likeness(_by_likeness(people))  # Means over several fragments are surer, hence twice.
    longest = max((one.start + one.seconds for one in fragments), default=0)

    def order(person: Person) -> tuple[bool, int, int]:
        first = min(person.fragments.values(), key=lambda one: one.first)
        seconds = sum(one.seconds for one in person.fragments.values())
        return seconds < min(_BRIEF_SECONDS, longest / 4), math.ceil(2 * first.start - 0.1), first.run[0][1]

    least = min(_SURE_FRAMES, frames / 4, _SURE_SECONDS * (fps or math.inf))
    lasting = (person for person in people if sum(one.frames for one in person.fragments.values()) >= least)
    return sorted(lasting, key=order)


def _across_stretches(fragments: Sequence[FragmentInfo]) -> list[Person]:
    """A fragment that was followed into the next stretch goes on as the one that begins in that place."""
    chains: list[dict[int, FragmentInfo]] = []
    arriving: dict[int, list[tuple[Sequence[int], dict[int, FragmentInfo]]]] = {}
    for number, fragment in enumerate(fragments):
        place, waiting = fragment.run[0], arriving.get(fragment.first, [])
        near = next((one for one in waiting if math.dist(one[0], place) < place[3] / 2), None)
        if near:
            waiting.remove(near)
        else:
            chains.append({})
        chain = near[1] if near else chains[-1]
        chain[number] = fragment
        if fragment.onward:
            arriving.setdefault(fragment.onward[0], []).append((fragment.onward, chain))
    return list(map(Person, chains))


def _by_likeness(candidates: list[Person]) -> list[Person]:
    """The best seen come first, and each of the others joins the one that it is most like, if any."""
    people: list[Person] = []
    for person in sorted(candidates, key=lambda person: -person.clarity):
        if (match := find_match(person, people)) is None:
            people.append(person)
        else:
            people[match] = people[match].joined(person)
    return people
