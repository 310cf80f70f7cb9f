"""Cheap comparisons of small pictures, which decide when a network must be asked.

A thumbnail is such a picture with no mean and unit length, so the dot product of two is their correlation.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from pipelines.faces.face import Face
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats, Pixels

_UNCHANGED = 0.89
_SAME_SHOT = 0.75
_FACE, _SLACK = 24, 4
_SCENE = 64, 48
_CHANGED_CELL, _CHANGED_CELLS = 0.5, 4
"""So many cells must change by this share of the scene's contrast."""
_BLANK = 6
_SURROUNDINGS = 12
_SNAPSHOT, _SNAPSHOT_BORDER = 48, 6
_SURELY_DEFORMED = 0.02


def face_thumbnail(frame: Frame, face: Face) -> Floats:
    return _normalised(frame.brightness(Affine.square(face.x, face.y, face.side, _FACE), _FACE, _FACE))


def scene_thumbnail(frame: Frame) -> Floats:
    width, height = _SCENE
    samples = frame.brightness(Affine.scaling(frame.width / width, frame.height / height), width, height)
    return _normalised(cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def unchanged(thumbnail: Floats, before: Floats) -> bool:
    return bool(thumbnail @ before > _UNCHANGED)


def same_shot(scene: Floats, before: Floats) -> bool:
    return bool(scene @ before > _SAME_SHOT) or not (scene.any() or before.any())


def changed_beside(scene: Floats, before: Floats, frame: Frame, faces: Sequence[Face]) -> bool:
    """Whether anything but these heads has changed between two scene thumbnails."""
    width, height = (side // 2 for side in _SCENE)
    change = np.abs(scene - before).reshape(height, width) * math.sqrt(scene.size)
    scale = np.array([width / frame.width, height / frame.height] * 2)
    for left, top, right, bottom in (
        (scale * face.around(1.6)).clip(0).round().astype(int) for face in faces
    ):
        change[top:bottom, left:right] = 0
    return bool(np.count_nonzero(change > _CHANGED_CELL) >= _CHANGED_CELLS)


def is_grey(frame: Frame) -> bool:
    picture = frame.planes[0]
    return len(frame.planes) == 1 and (
        picture.ndim == 2 or int(np.ptp(picture[::16, ::16], axis=2).max()) <= 8
    )


def is_blank(frame: Frame) -> bool:
    """As the black frames are that a clip may open on."""
    return int(np.ptp(frame.planes[0][::4, ::4])) < _BLANK


def best_match(thumbnail: Floats, frame: Frame, face: Face) -> float:
    """The correlation with a face, allowing for the wobble of its box."""
    size = _FACE + 2 * _SLACK
    around = frame.brightness(Affine.square(face.x, face.y, face.side * size / _FACE, size), size, size)
    template = thumbnail.reshape(_FACE, _FACE)
    return float(cv2.matchTemplate(around.astype(np.float32), template, cv2.TM_CCOEFF_NORMED).max())


def surroundings(frame: Frame, face: Face) -> Pixels:
    """A coarse colour picture of the hair, the shoulders and what lies behind them."""
    size = 3 * _SURROUNDINGS
    square = Affine.square(face.x, face.y + 0.3 * face.side, 2.4 * face.side, size)
    samples = frame.colour(square, size, size, sharp=True)
    return np.asarray(cv2.resize(samples, (_SURROUNDINGS,) * 2, interpolation=cv2.INTER_AREA), np.uint8)


def surroundings_thumbnail(picture: Pixels) -> Floats:
    """It is the same in brighter or warmer light, and stresses differences of colour."""
    logs = np.log(picture.reshape(-1, 3) + np.float32(16))
    logs -= logs.mean(axis=0)
    return _normalised(3 * logs - 2 * logs.mean(axis=1, keepdims=True))


def snapshot(frame: Frame, face: Face) -> Pixels:
    return frame.grey(Affine.square(face.x, face.y, 1.1 * face.side, _SNAPSHOT), _SNAPSHOT, _SNAPSHOT)


def deformation(snapshots: Sequence[Pixels]) -> float:
    """How far a face differs from its first snapshot in ways that moving a flat picture can't explain."""
    inner = slice(_SNAPSHOT_BORDER, -_SNAPSHOT_BORDER)
    first, *others = (cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8) for picture in snapshots)
    most, template = 0.0, first[inner, inner].copy()
    everywhere = np.ones(first.shape, np.uint8)
    for other in reversed(others):
        left, top = cv2.minMaxLoc(cv2.matchTemplate(other, template, cv2.TM_CCOEFF_NORMED))[3]
        warp, correlation = np.array([[1, 0, left], [0, 1, top]], np.float32), 0.0
        with suppress(cv2.error):  # It fails where the two are too unlike to be aligned.
            stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4
            correlation = cv2.findTransformECC(template, other, warp, cv2.MOTION_AFFINE, stop, everywhere, 1)[
                0
            ]
        if (most := max(most, 1 - correlation)) > _SURELY_DEFORMED:
            break
    return most


def _normalised(picture: Any) -> Floats:
    thumbnail: Floats = picture.astype(np.float32).ravel()
    thumbnail -= cv2.mean(picture)[0]
    thumbnail *= 1 / (math.sqrt(thumbnail.dot(thumbnail)) + 1e-6)
    return thumbnail
