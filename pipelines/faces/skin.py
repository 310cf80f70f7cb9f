"""The classroom paper's localiser: face-shaped regions of skin colour."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from pipelines.faces.face import Box, Detector, Face
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Pixels

# A Gaussian over (Cb, Cr). It is a common fit, to an unknown population.
_MEAN = np.array([117.44, 156.56])
_COVARIANCE = np.array([[160.13, 12.14], [12.14, 299.46]])
_THRESHOLDS = 0.2, 0.35, 0.5
"""No one value serves: a low one merges a face with its surroundings, and a high one misses vivid skin."""
_SMALLEST_PIXELS = 12
_KERNEL = np.ones((3, 3), np.uint8)


class SkinDetector(Detector):
    def __init__(self) -> None:
        offsets = np.moveaxis(np.indices((256, 256)), 0, -1) - _MEAN
        self._likelihood = np.exp(-0.5 * (offsets @ np.linalg.inv(_COVARIANCE) * offsets).sum(axis=-1))

    def search(
        self, frame: Frame, region: Box, smallest: float, largest: float, known: Sequence[Face] = ()
    ) -> list[Face]:
        left, top = max(region[0], 0), max(region[1], 0)
        step = max(1.0, smallest / _SMALLEST_PIXELS)
        width = int((min(region[2], frame.width) - left) / step)
        height = int((min(region[3], frame.height) - top) / step)
        if min(width, height) < 1:
            return []
        picture = frame.colour(Affine.scaling(step, step).then(Affine(c=left, f=top)), width, height)
        colours = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), np.uint8)
        likelihood = self._likelihood[colours[..., 2], colours[..., 1]]
        faces: list[Face] = []
        masks = ((likelihood > threshold).view(np.uint8) for threshold in _THRESHOLDS)
        for _, x, y, across, down in sorted(shape for mask in masks for shape in _face_shapes(mask)):
            face = Face.in_box(left + x * step, top + y * step, across * step, down * step, 1.0)
            if smallest <= face.side < 1.5 * largest and all(face.overlap(other) < 0.5 for other in faces):
                faces.append(face)
        return faces

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        return [
            face.nearest(self.search(frame, face.around(3), 0.6 * face.side, face.side), 0.5)
            for face in faces
        ]


def _face_shapes(skin: Pixels) -> Iterator[tuple[float, float, float, float, float]]:
    """For each upright, well filled region: how unlike a large oval it is, its centre and its size."""
    cleaned = cv2.morphologyEx(cv2.morphologyEx(skin, cv2.MORPH_CLOSE, _KERNEL), cv2.MORPH_OPEN, _KERNEL)
    for left, top, across, down, area in cv2.connectedComponentsWithStats(cleaned)[2][1:].tolist():
        fill, backdrop = area / (across * down), across == skin.shape[1] or down == skin.shape[0]
        if not backdrop and 0.8 <= down / across <= 2.2 and fill >= 0.45:
            unlike = abs(fill - math.pi / 4) + abs(math.log(down / across / 1.5)) - math.log(area) / 5
            tall = min(down, 1.35 * across)  # What lies lower is the neck.
            yield unlike, left + across / 2, top + tall / 2, across, tall
