"""The classroom paper's localiser: face-shaped regions of skin colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.faces.face import Box, Face
from pipelines.media.frame import Affine, Frame

# A Gaussian over (Cb, Cr). It is a common fit, to an unknown population.
_MEAN = np.array([117.44, 156.56])
_COVARIANCE = np.array([[160.13, 12.14], [12.14, 299.46]])
_THRESHOLD = 0.5
_SMALLEST_PIXELS = 12
_KERNEL = np.ones((3, 3), np.uint8)


class SkinDetector:
    def __init__(self) -> None:
        offsets = np.moveaxis(np.indices((256, 256)), 0, -1) - _MEAN
        likelihood = np.exp(-0.5 * (offsets @ np.linalg.inv(_COVARIANCE) * offsets).sum(axis=-1))
        self._is_skin = (likelihood > _THRESHOLD).astype(np.uint8)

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
        skin = cv2.morphologyEx(self._is_skin[colours[..., 2], colours[..., 1]], cv2.MORPH_CLOSE, _KERNEL)
        regions = cv2.connectedComponentsWithStats(cv2.morphologyEx(skin, cv2.MORPH_OPEN, _KERNEL))[2]
        faces = []
        for x, y, across, down, area in regions[1:].tolist():
            if 0.8 <= down / across <= 2.2 and area >= 0.45 * across * down:
                tall = min(down, 1.35 * across)  # What lies lower is the neck.
                centre = left + (x + across / 2) * step, top + (y + tall / 2) * step
                faces.append(Face.in_box(*centre, across * step, tall * step, 1.0))
        return [face for face in faces if smallest <= face.side < 1.5 * largest]

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        return [self._nearest(frame, face) for face in faces]

    def _nearest(self, frame: Frame, face: Face) -> Face | None:
        found = self.search(frame, face.around(3), 0.6 * face.side, face.side)
        return min((other for other in found if face.distance(other) < 0.5), key=face.distance, default=None)
