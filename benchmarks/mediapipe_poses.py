"""Head poses from MediaPipe Face Mesh, to check ours against. It needs MediaPipe's own environment.

`python -m benchmarks.mediapipe_poses OUTPUT FILE...` saves an .npz with a row for each face in each frame:
the file's position in the list, the frame number, the face's centre, and its yaw and pitch in degrees.
"""

import sys

import av
import cv2
import mediapipe
import numpy as np

_SIDES = [(33, 263), (133, 362), (127, 356), (234, 454), (61, 291)]
"""Mirror pairs of mesh points, the one on the picture's left first."""
_FOREHEAD, _UPPER_LIP = 151, 164


def main(output, *files):
    # The full-range detector finds small faces, and the mesh then reads a crop around each.
    detector = mediapipe.solutions.face_detection.FaceDetection(model_selection=1)
    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True)
    rows = []
    for place, file in enumerate(files):
        with av.open(file) as video:
            for number, frame in enumerate(video.decode(video=0)):
                rgb = np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
                for detection in detector.process(rgb).detections or ():
                    box = detection.location_data.relative_bounding_box
                    x, y = (
                        (box.xmin + box.width / 2) * frame.width,
                        (box.ymin + box.height / 2) * frame.height,
                    )
                    side = round(2.5 * box.width * frame.width)
                    if found := mesh.process(
                        cv2.getRectSubPix(rgb, (side, side), (x, y))
                    ).multi_face_landmarks:
                        points = np.array([(point.x, point.y, point.z) for point in found[0].landmark])
                        rows.append((place, number, x, y, *_yaw_and_pitch(points)))
    np.savez(output, poses=np.array(rows))


def _yaw_and_pitch(points):
    across = sum(points[right] - points[left] for left, right in _SIDES)
    away = np.cross(across, points[_UPPER_LIP] - points[_FOREHEAD])
    down = np.cross(away, across)
    depths = [axis[2] / np.linalg.norm(axis) for axis in (across, down, away)]
    return np.degrees([np.arctan2(depths[0], depths[2]), -np.arcsin(depths[1])])


if __name__ == "__main__":
    main(*sys.argv[1:])
