"""How the user of a reader says which frames it needs, so that the reader can skip the others."""

import math
from typing import NamedTuple, Protocol


class Stamp(NamedTuple):
    """A frame's place in the media, which is known before the frame is decoded."""

    number: int
    time: float


NEVER = (math.inf, math.inf)


class Demand(Protocol):
    def wants(self, stamp: Stamp) -> bool:
        """Asked once a frame, in display order, up to a few dozen frames ahead of those that are given.

        A wanted frame that is never given could not be decoded.
        """

    def next_needed(self) -> tuple[float, float]:
        """A number and a time: `wants` need not be asked about the frames that come before both.

        NEVER ends the reading.
        """


class FramesFrom(NamedTuple):
    """The demand for every frame from a given number on."""

    first: int = 0

    def wants(self, stamp: Stamp) -> bool:
        return stamp.number >= self.first

    def next_needed(self) -> tuple[float, float]:
        return self.first, math.inf


EVERY_FRAME = FramesFrom()
