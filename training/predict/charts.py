"""Scores over time, as SVG paths in a box of 1000 by 100."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MOST_BINS = 400
_GAP = 2.5
"""A step between bins this many times the usual one means that the person was out of view."""
_TICK_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MOST_TICKS = 8

Numbers = NDArray[np.float64]


@dataclass(slots=True)
class _Bin:
    first: float
    last: float
    scored: int
    totals: Numbers | float


class Series:
    """Mean scores in bins of time, which double in width whenever there are too many."""

    def __init__(self) -> None:
        self._width = 1 / 1024
        self._bins: dict[int, _Bin] = {}

    def add(self, time: float, scores: Sequence[float]) -> None:
        """`scores` is empty for a face that gets no expression."""
        self._merge(_Bin(time, time, bool(scores), np.array(scores) if scores else 0.0))
        while len(self._bins) > _MOST_BINS:
            bins, self._bins, self._width = self._bins, {}, 2 * self._width
            for one in bins.values():
                self._merge(one)

    def means(self) -> list[Numbers]:
        """For each bin in time order; empty where none of its faces was scored."""
        return [np.divide(one.totals, one.scored) if one.scored else np.empty(0) for one in self._in_order()]

    def extents(self) -> Numbers:
        """(bins, 2): when each starts and ends. It lasts until the next, unless a gap lies between."""
        first, last = np.array([(one.first, one.last) for one in self._in_order()]).T
        steps = first[1:] - last[:-1]
        usual = float(np.quantile(steps, 0.25)) if len(steps) else 0.0
        lasting = np.where(steps <= max(_GAP * usual, self._width), steps, usual)
        return np.column_stack([first, last + np.append(lasting, usual)])

    def _in_order(self) -> list[_Bin]:
        return [self._bins[number] for number in sorted(self._bins)]

    def _merge(self, new: _Bin) -> None:
        old = self._bins.setdefault(math.floor(new.first / self._width), new)
        if old is not new:
            old.first, old.last = min(old.first, new.first), max(old.last, new.last)
            old.scored, old.totals = old.scored + new.scored, old.totals + new.totals


def lane_paths(extents: Numbers, means: Sequence[Numbers], limits: Numbers) -> dict[str, object]:
    """The bins that were `scored` and those `withheld`, and for each output its area above or below 0.

    `extents` run from 0 to 1, and `limits` are the bottom and the top of each output's lane.
    """
    places = np.round(1000 * (extents if extents.any() else np.array([[0, 1]])), 1).tolist()
    scored = [(place, row) for place, row in zip(places, means, strict=True) if len(row)]
    withheld = [place for place, row in zip(places, means, strict=True) if not len(row)]
    runs = [place for place, _ in scored]
    low, high = limits
    tops = np.rint([100 * (high - row) / (high - low) for _, row in scored]).reshape(-1, len(low)).astype(int)
    bases = np.rint(100 * high / (high - low)).astype(int).tolist()
    return {
        "scored": _area(runs, [0] * len(runs), 100),
        "withheld": _area(withheld, [0] * len(withheld), 100),
        "outputs": [_area(runs, top, base) for top, base in zip(tops.T.tolist(), bases, strict=True)],
    }


def time_ticks(start: float, end: float) -> list[tuple[float, str]]:
    """Round times, each with its place from 0 to 1."""
    if end <= start:
        return []
    least = (end - start) / _MOST_TICKS
    step = next((step for step in _TICK_SECONDS if step >= least), 3600 * math.ceil(least / 3600))
    times = (step * count for count in range(math.ceil(start / step), math.floor(end / step) + 1))
    return [((time - start) / (end - start), _clock(time, step)) for time in times]


def _area(places: Sequence[Sequence[float]], tops: Sequence[int], base: int) -> str:
    """Steps from `base`, in one outline for each unbroken run."""
    path, reached = list[str](), None
    for (left, right), top in zip(places, tops, strict=True):
        if left != reached:
            path.append(f"{f'V{base}' if path else ''}M{left:g} {base}")
        path.append(f"V{top}H{max(right, left + 0.5 * (right == left)):g}")
        reached = right
    return "".join(path) + (f"V{base}" if path else "")


def _clock(time: float, step: float) -> str:
    minutes, seconds = divmod(round(time), 60)
    return f"{minutes}:{seconds:02}" if step >= 10 else f"{round(time, 2):g} s"
