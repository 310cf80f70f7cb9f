"""A face's place over time, by which it is recognised whatever number a tracker gives it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Point = tuple[int, int, int, int]
"""A frame's number, and the box's centre x, centre y and side. Format 1 misread some files' times."""
Run = list[Point]
"""Along unbroken frames. Between two points, the face moves evenly."""

_STEP, _NEAR = 0.2, 0.5
"""In sides of a box: the move that earns a point, and the distance within which two boxes are one face."""
_SURE_FRAMES = 25


def extend(run: Run, number: int, x: float, y: float, side: float) -> None:
    """Add the next frame. While the face holds still, only the run's end moves on."""
    point = number, round(x), round(y), round(side)
    if len(run) > 1 and math.dist(run[-2][1:], point[1:]) < _STEP * side:
        run.pop()
    run.append(point)


def shared_frames(run: Run, trace: Sequence[Run]) -> int:
    """In how many frames a run is where a trace is; 0 if so few that one face may have crossed the other."""
    shared = common = 0
    for other in trace:
        first, last = max(run[0][0], other[0][0]), min(run[-1][0], other[-1][0])
        if first <= last:
            frames = np.arange(first, last + 1)
            (x, y, side), (other_x, other_y, other_side) = _places(run, frames), _places(other, frames)
            near = np.hypot(x - other_x, y - other_y) <= _NEAR * np.maximum(side, other_side)
            shared, common = shared + int(near.sum()), common + len(frames)
    return shared if shared >= min(_SURE_FRAMES, common / 2) else 0


def _places(run: Run, frames: NDArray[np.int64]) -> list[NDArray[np.float64]]:
    numbers, *columns = np.array(run).T
    return [np.interp(frames, numbers, column) for column in columns]
