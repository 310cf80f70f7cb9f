"""Cheap comparisons of small grey pictures, which decide when a network must be asked.

A look is such a picture with no mean and unit length, so the dot product of two is their correlation.
"""

import math
from typing import Any

import cv2
import numpy as np

from pipelines.faces.face import Face
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats

ALIKE, SURELY_ALIKE = 0.55, 0.78
"""Matches above which a face is probably, and is surely, the one in the frame before."""

_UNCHANGED = 0.89
_SAME_SHOT = 0.75
_FACE, _SLACK = 24, 4
_SCENE = 64, 48


def face_look(frame: Frame, face: Face) -> Floats:
    return _normalised(frame.grey(Affine.square(face.x, face.y, face.side, _FACE), _FACE, _FACE, sharp=True))


def scene_look(frame: Frame) -> Floats:
    width, height = _SCENE
    samples = frame.grey(
        Affine.scaling(frame.width / width, frame.height / height), width, height, sharp=True
    )
    return _normalised(cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def unchanged(look: Floats, before: Floats) -> bool:
    return bool(look @ before > _UNCHANGED)


def same_shot(scene: Floats, before: Floats) -> bool:
    return bool(scene @ before > _SAME_SHOT) or not (scene.any() or before.any())


def best_match(look: Floats, frame: Frame, face: Face) -> float:
    """The correlation with a face, allowing for the wobble of its box."""
    size = _FACE + 2 * _SLACK
    around = frame.grey(Affine.square(face.x, face.y, face.side * size / _FACE, size), size, size, sharp=True)
    matches = cv2.matchTemplate(around.astype(np.float32), look.reshape(_FACE, _FACE), cv2.TM_CCOEFF_NORMED)
    return float(matches.max())


def _normalised(picture: Any) -> Floats:
    look: Floats = np.subtract(picture.ravel(), cv2.mean(picture)[0], dtype=np.float32)
    look *= 1 / (math.sqrt(look @ look) + 1e-6)
    return look
