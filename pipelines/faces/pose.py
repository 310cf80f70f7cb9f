"""Head pose, by fitting an average head to points in the picture."""

import numpy as np

from schemas.geometry import Floats

# x runs right, y down and z away from the camera, in distances between the pupils.
_FIVE_POINTS = np.array(
    [(-0.5, 0, 0), (0.5, 0, 0), (0, 0.58, -0.5), (-0.42, 1.1, -0.08), (0.42, 1.1, -0.08)], np.float32
)
_FIT = np.linalg.pinv(_FIVE_POINTS - _FIVE_POINTS.mean(axis=0)).T


def head_poses(points: Floats) -> Floats:
    """The detector's (T, 5, 2) points to (T, 3) yaw, pitch and roll in degrees."""
    left, _, right = np.linalg.svd(points.swapaxes(1, 2) @ _FIT, full_matrices=False)
    across, down = (left @ right).swapaxes(0, 1)
    away = np.cross(across, down)
    yaw, pitch = np.arctan2(away[:, 0], away[:, 2]), -np.arcsin(away[:, 1].clip(-1, 1))
    poses: Floats = np.degrees(np.column_stack([yaw, pitch, np.arctan2(-across[:, 1], down[:, 1])]))
    return poses
