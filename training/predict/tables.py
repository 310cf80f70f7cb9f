"""The two CSV files: a row for each face in each frame, and a summary for each person in each example."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from training.config.targets import Targets
from training.predict.prediction import Cell, Prediction, shown

_PLACE = ("source", "frame", "time", "track", "left", "top", "right", "bottom", "prediction")
_QUALITY = ("confidence", "yaw", "pitch", "roll", "face_size", "withheld")
_PERSON = ("source", "track")
_COUNTS = ("frames_seen", "frames_scored", "first_time", "last_time", "prediction")
_FAILURE = "failure"


def is_face_table(head: bytes) -> bool:
    """Whether a file that starts so is one that we wrote. A column added at the end makes it the user's."""
    header = _header(head)
    place, rest = header[: len(_PLACE)], header[len(_PLACE) :]
    return place == _PLACE and (rest[-len(_QUALITY) :] == _QUALITY or all(name[:2] == "p_" for name in rest))


def is_summary(head: bytes) -> bool:
    header = _header(head)
    return header[: len(_PERSON)] == _PERSON and set(_COUNTS) <= set(header) and header[-1] == _FAILURE


class FaceTable:
    def __init__(self, targets: Targets, columns: Sequence[str]) -> None:
        """`columns` are those of the user's tables."""
        self._columns, self._blank = columns, [None] * len(targets.names)
        self.header = _with_columns((*_PLACE, *targets.headers), columns, _QUALITY)

    def row(self, face: Prediction) -> Sequence[object]:
        return (
            *(face.source, face.frame, _rounded(face.time, 4), face.track),
            *(_rounded(edge, 1) for edge in face.box or [None] * 4),
            face.prediction,
            *([round(score, 5) for score in face.scores.values()] or self._blank),
            *map(face.columns.get, self._columns),
            _rounded(face.confidence, 4),
            *(_rounded(measure, 1) for measure in (face.yaw, face.pitch, face.roll, face.face_size)),
            face.withheld,
        )


@dataclass(slots=True)
class Tally:
    """Of one person's frames."""

    seen: int = 0
    scored: int = 0
    first_time: float | None = None
    last_time: float | None = None
    totals: dict[str, float] = field(default_factory=dict)
    showing: Counter[str] = field(default_factory=Counter)

    def add(self, face: Prediction, targets: Targets) -> None:
        if not self.seen:
            self.first_time = face.time
        self.seen, self.last_time = self.seen + 1, face.time
        self.scored += not face.withheld
        for name, score in face.scores.items():
            self.totals[name] = self.totals.get(name, 0.0) + score
        for name in shown(targets, face.scores):
            self.showing[name] += 1

    @property
    def means(self) -> dict[str, float]:
        return {name: total / self.scored for name, total in self.totals.items()}

    @property
    def shares(self) -> dict[str, float]:
        return {name: self.showing[name] / self.scored for name in self.totals}


class Summary:
    def __init__(self, targets: Targets, columns: Sequence[str]) -> None:
        self._targets, self._columns = targets, columns
        self._figures = ("mean",) if targets.kind == "numbers" else ("mean", "share")
        figures = (f"{figure}_{name}" for figure in self._figures for name in targets.names)
        self.header = _with_columns(_PERSON, columns, (*_COUNTS, *figures, _FAILURE))
        self.rows: list[Sequence[object]] = []

    def following(
        self, source: str, columns: Mapping[str, Cell], faces: Iterable[Prediction], failure: str | None
    ) -> Iterator[Prediction]:
        """Passes one example's faces on, and then adds its rows. An example with no face still gets one."""
        people: dict[int | None, Tally] = {}
        for face in faces:
            if face.track not in people:
                people[face.track] = Tally()
            people[face.track].add(face, self._targets)
            yield face
        for track, tally in sorted(people.items()) or [(None, Tally())]:
            means, names = tally.means, self._targets.names
            figures = (means, tally.shares)[: len(self._figures)]
            self.rows.append(
                (
                    *(source, track, *map(columns.get, self._columns), tally.seen, tally.scored),
                    *(_rounded(tally.first_time, 4), _rounded(tally.last_time, 4)),
                    "+".join(shown(self._targets, means)),
                    *(_rounded(figure.get(name), 5) for figure in figures for name in names),
                    failure,
                )
            )


def _with_columns(first: Sequence[str], columns: Sequence[str], last: Sequence[str]) -> list[str]:
    """A header with the user's columns in the middle. One that is named like ours gets a prefix."""
    ours, names = {*first, *last}, []
    for name in columns:
        renamed = name
        while renamed in ours or (renamed != name and renamed in columns):
            renamed = f"table_{renamed}"
        names.append(renamed)
    return [*first, *names, *last]


def _header(head: bytes) -> tuple[str, ...]:
    return tuple(next(csv.reader(head.decode(errors="replace").splitlines(keepends=True)), ()))


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(number, digits)
