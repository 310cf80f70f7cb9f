"""Faces from frames as they come, with the tracker and the aligner that files get."""

import itertools
from dataclasses import dataclass

from pipelines.extraction.aligner import Aligner, stacked
from pipelines.faces.fragment import Fragment
from pipelines.faces.identity import Person, find_match
from pipelines.faces.tracking import Sighting, make_tracker
from pipelines.media.frame import Frame
from schemas.codec import encode_members
from schemas.sample import Sample
from schemas.settings import Settings

_PEOPLE_REMEMBERED, _FRAGMENTS_REMEMBERED = 64, 16


@dataclass(frozen=True, slots=True)
class _InView:
    track: int
    aligner: Aligner
    person: Person
    """As known from earlier fragments."""


class LiveExtractor:
    """It can't look ahead, so alignment is steadied by past frames alone, a newcomer's first frames may be
    missed, and who it is is decided on one view."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tracker = make_tracker(settings, settings.cropped)
        self._in_view: dict[Fragment, _InView] = {}
        self._away: dict[int, Person] = {}
        self._numbers = itertools.count()

    def step(self, frame: Frame) -> list[Sample]:
        """A sample of this one frame for each face in it, by track."""
        samples = []
        for event in self._tracker.step(frame):
            if not isinstance(event, Sighting):
                self._leave(event)
                continue
            event.fragment.extend(event.frame, event.face)
            del event.fragment.run[1:-2]  # Only its ends are needed, and memory must stay flat.
            if event.frame is frame:
                seen = self._in_view.get(event.fragment) or self._enter(event.fragment)
                faces, records = seen.aligner.align_now(event)
                members = encode_members(stacked(faces), records, self._settings)
                samples.append(Sample(self._settings, members, "", "", "", seen.track))
        return sorted(samples, key=lambda sample: sample.track)

    def _enter(self, fragment: Fragment) -> _InView:
        match = None
        if self._away:
            newcomer = Person({0: fragment.info(described=True, rivalled=False)})
            match = find_match(newcomer, list(self._away.values()))
        track = next(self._numbers) if match is None else list(self._away)[match]
        aligner = Aligner(self._settings, self._settings.cropped)
        self._in_view[fragment] = _InView(track, aligner, self._away.pop(track, Person({})))
        return self._in_view[fragment]

    def _leave(self, fragment: Fragment) -> None:
        if seen := self._in_view.pop(fragment, None):
            fragments = [*seen.person.fragments.values(), fragment.finished(rivalled=False)]
            clearest = sorted(fragments, key=lambda one: -one.clarity)[:_FRAGMENTS_REMEMBERED]
            self._away[seen.track] = Person(dict(enumerate(clearest)))
            if len(self._away) > _PEOPLE_REMEMBERED:
                del self._away[next(iter(self._away))]
