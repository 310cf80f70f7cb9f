"""Each frame's pose and sharpness, and whether its landmarks can be trusted.

The detector's five points hold in profile, where the 68 landmarks fail, so the two are compared.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.faces.face import Face
from pipelines.faces.pose import head_poses
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats

_FIVE = np.zeros((5, 68), np.float32)
_FIVE[0, 36:42] = _FIVE[1, 42:48] = 1 / 6
_FIVE[2, 30] = _FIVE[3, 48] = _FIVE[4, 54] = 1
"""From the landmarks to the detector's points."""

_PROFILE = 45
"""Degrees of yaw past which half of the landmarks are out of sight."""
_WRONG, _SUSPECT = 0.09, 0.045
"""Mean distances between the two sets of points, in sides of the box."""
_UNCOVERED = 0.998
"""A hand over the mouth lowers the detector's score only a little, but it also draws the landmarks away."""
_SHARPNESS_SIDE = 64


def poses_and_trust(faces: list[Face], landmarks: Floats, measured: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """From (T, 68, 2) landmarks in the frames. Without `measured` points, there is only the landmarks' word."""
    own = _FIVE @ landmarks
    if not measured:
        return head_poses(own), np.ones(len(faces), bool)
    points = np.array([face.points for face in faces])
    sides, scores = np.array([(face.side, face.score) for face in faces]).T
    from_landmarks, poses = head_poses(np.concatenate([own, points])).reshape(2, -1, 3)
    apart = np.linalg.norm(own - points, axis=2).mean(axis=1) / sides
    turned = np.abs(poses[:, 0])
    trusted = (apart < np.where(scores < _UNCOVERED, _SUSPECT, _WRONG)) & (turned < _PROFILE)
    # Near the front the landmarks are the steadier, and they are measured on every frame.
    share = 0.6 * trusted * ((30 - turned) / 15).clip(0, 1)
    blended: Floats = poses + share[:, None] * ((from_landmarks - poses + 180) % 360 - 180)
    return blended, trusted


def sharpness(frame: Frame, face: Face) -> float:
    """The spread of the inner face's Laplacian, over that of its brightness."""
    inner = Affine.square(face.x, face.y, 0.7 * face.side, _SHARPNESS_SIDE)
    picture: Any = frame.brightness(inner, _SHARPNESS_SIDE, _SHARPNESS_SIDE)
    detail, contrast = (
        cv2.meanStdDev(one)[1].item() for one in (cv2.Laplacian(picture, cv2.CV_16S), picture)
    )
    return detail / (contrast + 1)
