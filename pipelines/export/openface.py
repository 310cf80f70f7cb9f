"""A sample's frames as rows with OpenFace's column names and units."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.spatial.transform import Rotation

from pipelines.faces.alignment import inverted
from schemas.codec import FrameRecords
from schemas.geometry import Floats, box_sides


def frame_table(
    records: FrameRecords, examples: Sequence[str], tracks: Sequence[int], images: Sequence[str]
) -> pa.Table:
    """Each has an entry a frame."""
    to_frames = inverted(records["transform"].astype(np.float64))
    points = records["landmarks"] @ to_frames[:, :, :2].swapaxes(1, 2) + to_frames[:, None, :, 2]
    rotations = openface_rotations(records["pose"])
    columns = {
        "example": examples,
        "image": images,
        "frame": records["frame_number"] + 1,
        "face_id": tracks,
        "timestamp": records["timestamp"].round(4),
        "confidence": records["confidence"].round(4),
        "success": records["trusted"].astype(np.int8),
        **{f"pose_R{axis}": rotations[:, place].round(4) for place, axis in enumerate("xyz")},
        "face_size": box_sides(records["box"]).round(1),
        "sharpness": records["sharpness"].round(4),
        **{f"{axis}_{n}": points[:, n, place].round(2) for place, axis in enumerate("xy") for n in range(68)},
    }
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def openface_rotations(poses: Floats) -> Floats:
    """From `Sample.poses` to radians about the camera's axes, in the order R = Rx Ry Rz.

    Rx is then positive for a head that is lowered, and Ry for one turned to the picture's left.
    """
    rotations, known = np.full(poses.shape, np.nan, np.float32), ~np.isnan(poses).any(axis=1)
    if known.any():
        angles = poses[known][:, ::-1] * (1, -1, -1)
        rotations[known] = Rotation.from_euler("ZXY", angles, degrees=True).as_euler("XYZ")
    return rotations
