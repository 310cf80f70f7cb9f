"""A face found in a frame, and what finds it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.media.frame import Frame
from schemas.geometry import Floats

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in the frame as a player shows it."""

_USUAL_POINTS = np.array([(-0.21, -0.11), (0.21, -0.11), (0, 0.08), (-0.18, 0.25), (0.18, 0.25)], np.float32)


class Face(NamedTuple):
    x: float
    """The box's centre, as is y."""
    y: float
    width: float
    height: float
    score: float
    points: Floats
    """(5, 2): the eyes, the nose and the corners of the mouth."""

    @classmethod
    def in_box(cls, x: float, y: float, width: float, height: float, score: float) -> Face:
        """Upright and frontal, for want of measured points."""
        return cls(x, y, width, height, score, (_USUAL_POINTS * (width, height) + (x, y)).astype(np.float32))

    @property
    def box(self) -> Box:
        return (
            self.x - self.width / 2,
            self.y - self.height / 2,
            self.x + self.width / 2,
            self.y + self.height / 2,
        )

    @property
    def side(self) -> float:
        return math.sqrt(self.width * self.height)

    @property
    def roll(self) -> float:
        """In radians, clockwise on the screen."""
        (ax, ay), (bx, by), _, (cx, cy), (dx, dy) = self.points.tolist()
        # The line of the eyes vanishes in profile, so the line from them to the mouth counts as well.
        across, down = (bx - ax, by - ay), ((cx + dx - ax - bx) / 2, (cy + dy - ay - by) / 2)
        return math.atan2(across[1] - down[0], across[0] + down[1])

    def around(self, sides: float) -> Box:
        reach = sides * self.side / 2
        return self.x - reach, self.y - reach, self.x + reach, self.y + reach

    def distance(self, other: Face) -> float:
        """Between the centres, in sides."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def nearest(self, others: Sequence[Face], within: float) -> Face | None:
        """Of those less than `within` sides away."""
        return min(
            (other for other in others if self.distance(other) < within), key=self.distance, default=None
        )

    def overlap(self, other: Face) -> float:
        """The share of the smaller box that lies in the other."""
        width = min((self.width + other.width) / 2 - abs(self.x - other.x), self.width, other.width)
        height = min((self.height + other.height) / 2 - abs(self.y - other.y), self.height, other.height)
        return max(width, 0) * max(height, 0) / min(self.width * self.height, other.width * other.height)


class Detector(ABC):
    @abstractmethod
    def search(
        self, frame: Frame, region: Box, smallest: float, largest: float, known: Sequence[Face] = ()
    ) -> list[Face]:
        """The faces in a region with about these sides. It may spare itself the known ones."""

    def search_turned(self, frame: Frame) -> list[Face]:
        """Where `search` found nothing: the faces of a picture that lies on its side or upside down."""
        return []

    def search_again(self, frame: Frame, smallest: float) -> list[Face]:
        """A slower search, for a still that is grey or in which neither found anything."""
        return []

    @abstractmethod
    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        """Each face again, re-centred, if it is still about there."""
