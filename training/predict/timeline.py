"""One source's predictions. They come track by track, and wait on disk to be read frame by frame."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Floats
from schemas.sample import Sample


@dataclass(frozen=True, slots=True)
class Prediction:
    """One face in one frame. For a typed sequence, which has neither, the four after `source` are None."""

    source: str
    frame: int | None
    """From 0."""
    time: float | None
    """Seconds from the first frame shown."""
    track: int | None
    box: tuple[float, float, float, float] | None
    """Left, top, right and bottom, in pixels of the frame as a player shows it."""
    prediction: str
    probabilities: dict[str, float]


@dataclass(frozen=True, slots=True)
class Places:
    """Where one track's face is in some frames, in time order."""

    track: int
    frames: NDArray[np.int64]
    times: NDArray[np.float64]
    boxes: Floats

    @classmethod
    def of(cls, sample: Sample) -> Self:
        # A sample counts from the first pixel's centre. Users count from its corner.
        return cls(sample.track, sample.frame_numbers, sample.timestamps, sample.boxes + 0.5)


def named(classes: Sequence[str], probabilities: Sequence[float]) -> tuple[str, dict[str, float]]:
    by_class = dict(zip(classes, probabilities, strict=True))
    return max(by_class, key=by_class.__getitem__), by_class


class Timeline:
    def __init__(self, source: str, classes: Sequence[str], spool: IO[bytes]) -> None:
        self._source, self._classes, self._spool = source, classes, spool
        self._blocks: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """For each track, the position and size in the spool of its blocks of rows."""

    def add(self, places: Places, probabilities: Floats) -> None:
        """`probabilities` has a row a frame, or one for all."""
        each = np.broadcast_to(probabilities, (len(places.frames), len(self._classes)))
        rows = np.column_stack([places.frames, places.times, places.boxes, each])
        # Interpolation may have made several faces of one frame.
        data = rows[np.unique(places.frames, return_index=True)[1]].tobytes()
        self._blocks[places.track].append((self._spool.seek(0, os.SEEK_END), len(data)))
        self._spool.write(data)

    def __iter__(self) -> Iterator[Prediction]:
        """By frame, then by track."""
        for frame, track, (time, left, top, right, bottom, *chances) in heapq.merge(
            *map(self._rows, self._blocks)
        ):
            box = (left, top, right, bottom)
            yield Prediction(self._source, frame, time, track, box, *named(self._classes, chances))

    def _rows(self, track: int) -> Iterator[tuple[int, int, list[float]]]:
        for position, size in self._blocks[track]:
            self._spool.seek(position)
            for row in np.frombuffer(self._spool.read(size)).reshape(-1, 6 + len(self._classes)):
                yield int(row[0]), track, row[1:].tolist()
