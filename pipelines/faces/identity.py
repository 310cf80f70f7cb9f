"""Who is who: joins the fragments of tracks into people, by place and by dlib's face descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pipelines.faces.alignment import fit_similarities
from pipelines.faces.cache import network
from pipelines.faces.face import Face
from pipelines.media.frame import Affine, Frame
from schemas.descriptors import encode_descriptor
from schemas.geometry import Floats, Pixels

_CHIP = 150
_CHIP_POINTS = np.array([(46.9, 44.3), (100.7, 44.3), (74.0, 75.6), (50.6, 102.4), (97.4, 102.4)], np.float32)
"""Where MTCNN's five points fall in the chips that the descriptor was trained on."""

_SAME_PLACE, _ANYWHERE, _NEXT_FRAME = 0.62, 0.54, 0.52
"""Descriptor distances below which two faces are one person."""
RECOGNISABLE = 36
"""Smaller faces all look alike to the descriptor, so only their place joins them."""
_SURE_FRAMES = 3
_VIEWS = 3


@dataclass(slots=True, eq=False)
class Fragment:
    """A stretch in which one face was followed without doubt."""

    first: int
    x: float
    last: int = 0
    side: float = 0.0
    """Of the best view."""
    follows: "Fragment | None" = None
    """The fragment that was lost at this place, in this shot."""
    _chips: list[tuple[float, Pixels]] = field(default_factory=list)
    _descriptor: Floats | None = None

    def consider(self, frame: Frame, face: Face) -> None:
        """Keep this view if it is among the best yet for recognising the person."""
        eyes = face.points[1] - face.points[0]
        frontal = min(float(np.hypot(*eyes)) / face.side / 0.4, 1)
        quality = min(face.side, 100) * frontal**2 * face.score**8
        if len(self._chips) < _VIEWS or quality > 1.05 * self._chips[-1][0]:
            self._chips = sorted([*self._chips, (quality, _chip(frame, face))], key=lambda v: -v[0])[:_VIEWS]
            self.side = max(self.side, face.side)

    def describe(self) -> Floats:
        """For a fragment that has ended. The 128 numbers take the place of its pictures."""
        if self._descriptor is None:
            self._descriptor = _describe([chip for _, chip in self._chips]).mean(axis=0)
            self._chips = []
        return self._descriptor

    @property
    def length(self) -> int:
        return self.last - self.first + 1


@dataclass(slots=True, eq=False)
class _Person:
    fragments: list[Fragment] = field(default_factory=list)

    @property
    def length(self) -> int:
        return sum(fragment.length for fragment in self.fragments)

    @property
    def side(self) -> float:
        return max(fragment.side for fragment in self.fragments)

    def describe(self) -> Floats:
        weights = [min(fragment.length, 50) * fragment.side for fragment in self.fragments]
        mean: Floats = np.average([f.describe() for f in self.fragments], axis=0, weights=weights)
        return mean

    def meets(self, other: "_Person") -> bool:
        """Whether the two were ever in view together, so that they can't be one."""
        return any(a.first <= b.last and b.first <= a.last for a in self.fragments for b in other.fragments)


def track_descriptor(fragments: list[Fragment]) -> str | None:
    clear = [fragment for fragment in fragments if fragment.side >= RECOGNISABLE]
    return encode_descriptor(_Person(clear).describe()) if clear else None


def same_person(one: tuple[Frame, Face], other: tuple[Frame, Face]) -> bool:
    first, second = _describe([_chip(*one), _chip(*other)])
    return bool(np.linalg.norm(first - second) < _NEXT_FRAME)


def number_people(fragments: Sequence[Fragment], frames: int) -> dict[Fragment, int]:
    """Each fragment's track, numbered by first appearance and then from the left. Flickers get none."""
    people = _by_place(fragments)
    if fragments and max(f.first for f in fragments) > min(f.last for f in fragments):
        people = _by_likeness(people)
    people = [person for person in people if person.length >= min(_SURE_FRAMES, frames / 4)]
    people.sort(key=lambda person: min((fragment.first, fragment.x) for fragment in person.fragments))
    return {fragment: track for track, person in enumerate(people) for fragment in person.fragments}


def _by_place(fragments: Sequence[Fragment]) -> list[_Person]:
    owners: dict[Fragment, _Person] = {}
    for fragment in fragments:
        before = fragment.follows
        same = (
            before is not None
            and owners[before].fragments[-1].last < fragment.first
            and np.linalg.norm(before.describe() - fragment.describe()) < _SAME_PLACE
        )
        owners[fragment] = owners[before] if before and same else _Person()
        owners[fragment].fragments.append(fragment)
    return list(dict.fromkeys(owners.values()))


def _by_likeness(candidates: list[_Person]) -> list[_Person]:
    """The best seen come first, and each of the others joins the one that it is most like, if any."""
    people: list[_Person] = []
    descriptors = np.empty((len(candidates), 128), np.float32)
    clear = [person for person in candidates if person.side >= RECOGNISABLE]
    for person in sorted(clear, key=lambda person: -person.length * person.side):
        descriptors[len(people)] = person.describe()
        distances = np.linalg.norm(descriptors[: len(people)] - descriptors[len(people)], axis=1)
        alike = sorted(np.flatnonzero(distances < _ANYWHERE), key=lambda index: distances[index])
        if (match := next((index for index in alike if not people[index].meets(person)), None)) is None:
            people.append(person)
        else:
            people[match].fragments += person.fragments
    return people + [person for person in candidates if person.side < RECOGNISABLE]


def _chip(frame: Frame, face: Face) -> Pixels:
    to_frame = fit_similarities(_CHIP_POINTS, face.points[None])[0]
    return frame.colour(Affine(*to_frame.ravel().tolist()), _CHIP, _CHIP)


def _describe(chips: Sequence[Pixels | None]) -> Floats:
    descriptors: Floats = network("descriptor").run(None, {"pictures": np.array(chips)})[0]
    return descriptors
