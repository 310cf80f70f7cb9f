"""One source's predictions. They come track by track, and wait on disk to be read frame by frame."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Floats, Pixels
from schemas.sample import Sample
from training.config.targets import Targets
from training.predict.prediction import Cell, Prediction, answer

_MEASURES = 12


@dataclass(frozen=True, slots=True)
class TrackFrames:
    """What extraction knows of one track in some frames, without the bulk of its pixels."""

    track: int
    measures: NDArray[np.float64]
    """(T, 12), in time order: frame, time, the box, confidence, the pose, face size, and hidden."""
    portrait: Pixels

    @classmethod
    def of(cls, sample: Sample) -> Self:
        boxes = sample.boxes + 0.5  # A sample counts from the first pixel's centre, not its corner.
        place = (sample.frame_numbers, sample.timestamps, boxes)
        quality = (sample.confidences, sample.poses, sample.face_sizes, sample.hidden)
        return cls(sample.track, np.column_stack([*place, *quality]), sample.faces[len(boxes) // 2].copy())

    @property
    def times(self) -> NDArray[np.float64]:
        return self.measures[:, 1]


@dataclass(frozen=True, slots=True)
class Reading:
    """How one source's numbers become predictions."""

    source: str
    columns: Mapping[str, Cell]
    targets: Targets
    min_face_size: float

    def prediction(self, track: int, row: list[float]) -> Prediction:
        """From a frame's measures, followed by the model's outputs."""
        frame, time, left, top, right, bottom, confidence, yaw, pitch, roll, size, hidden = row[:_MEASURES]
        withheld = "too_small" if size < self.min_face_size else "hidden" if hidden else None
        said = (None, {}, {}) if withheld else answer(self.targets, row[_MEASURES:])
        place = self.source, int(frame), time, track, (left, top, right, bottom)
        return Prediction(*place, *said, confidence, yaw, pitch, roll, size, withheld, self.columns)

    def rows(self, frames: TrackFrames, scores: Floats) -> NDArray[np.float64]:
        """What `prediction` takes. `scores` has a row a frame, or one for all."""
        each = np.broadcast_to(scores, (len(frames.measures), len(self.targets.names)))
        return np.concatenate([frames.measures, each], axis=1)


class Timeline:
    def __init__(self, reading: Reading, spool: IO[bytes]) -> None:
        self._reading, self._spool = reading, spool
        self._extents: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """For each track, the position and size in the spool of each window's rows."""
        self.portraits: dict[int, Pixels] = {}

    def add(self, frames: TrackFrames, scores: Floats) -> None:
        rows = self._reading.rows(frames, scores)
        # Interpolation may have made several faces of one frame.
        data = rows[np.diff(rows[:, 0], prepend=-1) > 0].tobytes()
        self._extents[frames.track].append((self._spool.seek(0, os.SEEK_END), len(data)))
        self._spool.write(data)
        self.portraits.setdefault(frames.track, frames.portrait)

    def __iter__(self) -> Iterator[Prediction]:
        """By frame, then by track."""
        for _, track, row in heapq.merge(*map(self._rows, self._extents)):
            yield self._reading.prediction(track, row)

    def _rows(self, track: int) -> Iterator[tuple[float, int, list[float]]]:
        width = _MEASURES + len(self._reading.targets.names)
        for position, size in self._extents[track]:
            self._spool.seek(position)
            for row in np.frombuffer(self._spool.read(size)).reshape(-1, width):
                yield row[0], track, row.tolist()
