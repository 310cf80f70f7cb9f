"""dlib's face descriptor, and which views of a face suit it."""

import math

import numpy as np

from pipelines.faces.alignment import fit_similarities
from pipelines.faces.cache import network
from pipelines.faces.face import Face
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats, Pixels

RECOGNISABLE = 36
"""In pixels. Smaller faces all look alike to the descriptor."""
CLEAR = 0.5
"""The `clarity` below which different people may look alike, as they do in profile."""

_CHIP = 150
_CHIP_POINTS = np.array([(46.9, 44.3), (100.7, 44.3), (74.0, 75.6), (50.6, 102.4), (97.4, 102.4)], np.float32)
"""Where MTCNN's five points fall in the chips that the descriptor was trained on."""


def clarity(face: Face) -> float:
    """From 0 to 1, for a frontal face that the detector is sure of."""
    (left_x, left_y), (right_x, right_y) = face.points[:2].tolist()
    frontal = min(math.hypot(right_x - left_x, right_y - left_y) / face.side / 0.4, 1)
    return frontal**2 * face.score**8


def chip(frame: Frame, face: Face) -> Pixels:
    to_frame = fit_similarities(_CHIP_POINTS, face.points[None])[0]
    return frame.colour(Affine(*to_frame.ravel().tolist()), _CHIP, _CHIP)


def describe(picture: Pixels) -> Floats:
    """A chip's 128 numbers. It costs as much as extracting five to ten frames."""
    descriptor: Floats = network("descriptor").run(None, {"pictures": picture[None]})[0][0]
    return descriptor
