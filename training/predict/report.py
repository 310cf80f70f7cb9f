"""One page that draws each person's expressions over time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Pixels
from schemas.pages.pictures import image_uri
from schemas.pages.rendering import render
from training.config.targets import Targets
from training.predict.charts import Series, lane_paths, time_ticks
from training.predict.prediction import Cell, Prediction
from training.predict.tables import Tally

MOST_PEOPLE = 200
_MOST_FAILURES = 50
_MARK = "faceshards-predictions"


def is_report(head: bytes) -> bool:
    return f'id="{_MARK}"'.encode() in head


@dataclass(slots=True)
class _Person:
    portrait: str
    tally: Tally = field(default_factory=Tally)
    series: Series = field(default_factory=Series)
    labels: list[tuple[float, float, Cell]] = field(default_factory=list)
    """The first and last time in each labelled example, and its label."""


class Report:
    """A source's ranges share one chart for each person. Memory doesn't follow the number of frames."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._people: dict[tuple[str, int, str], _Person] = {}
        """By source, track and subject."""
        self._left_out: set[tuple[str, int, str]] = set()

    def following(self, faces: Iterable[Prediction], portraits: Mapping[int, Pixels]) -> Iterator[Prediction]:
        """Passes one example's faces on."""
        extents: dict[tuple[str, int, str], tuple[float, float, Cell]] = {}
        for face in faces:
            yield face
            track, time = face.track or 0, face.time or 0.0
            key = face.source, track, str(face.columns.get("subject", ""))
            if key not in self._people:
                if len(self._people) >= MOST_PEOPLE:
                    self._left_out.add(key)
                    continue
                self._people[key] = _Person(image_uri(portraits[track]) if track in portraits else "")
            person = self._people[key]
            person.tally.add(face, self._targets)
            person.series.add(time, list(face.scores.values()))
            extents[key] = extents.get(key, (time,))[0], time, face.columns.get("label")
        for key, extent in extents.items():
            if extent[2] is not None:
                self._people[key].labels.append(extent)

    def page(self, model: str, failures: list[str]) -> bytes:
        by_source: dict[str, dict[tuple[int, str], _Person]] = defaultdict(dict)
        for (source, track, subject), person in self._people.items():
            by_source[source][track, subject] = person
        limits = self._limits()
        return render(
            "training.predict",
            "predictions.html",
            mark=_MARK,
            model=model,
            targets=self._targets,
            limits=limits.T.tolist(),
            sources=[_source_view(name, people, limits) for name, people in by_source.items()],
            shown=len(self._people),
            people=len(self._people) + len(self._left_out),
            failures=failures[:_MOST_FAILURES],
            failed=len(failures),
        )

    def _limits(self) -> NDArray[np.float64]:
        """(2, targets): the bottom and the top of each lane, the same for all people."""
        unit = np.repeat([[0.0], [1.0]], len(self._targets.names), axis=1)
        means = [row for person in self._people.values() for row in person.series.means() if len(row)]
        if not (self._targets.kind == "numbers" and means):
            return unit
        low, high = np.min(means, axis=0).clip(max=0), np.max(means, axis=0).clip(min=0)
        return np.array([low, np.where(high > low, high, 1)])


def _source_view(
    name: str, people: Mapping[tuple[int, str], _Person], limits: NDArray[np.float64]
) -> dict[str, object]:
    extents = {key: person.series.extents() for key, person in people.items()}
    start, end = min(one[0, 0] for one in extents.values()), max(one[-1, 1] for one in extents.values())
    length = (end - start) or 1.0
    views = [
        {
            "track": track,
            "subject": subject,
            "portrait": person.portrait,
            "tally": person.tally,
            "paths": lane_paths((extents[track, subject] - start) / length, person.series.means(), limits),
            "labels": [
                ((first - start) / length, (last - first) / length if end > start else 1.0, label)
                for first, last, label in person.labels
            ],
        }
        for (track, subject), person in sorted(people.items())
    ]
    return {"name": name, "ticks": time_ticks(start, end), "people": views}
