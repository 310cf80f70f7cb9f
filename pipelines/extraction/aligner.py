"""From one fragment's sightings to aligned faces with their records."""

import cv2
import numpy as np

from pipelines.faces import alignment, engines
from pipelines.faces.landmarks import BOX, CANVAS, moved
from pipelines.faces.pose import head_poses
from pipelines.faces.tracking import Sighting
from pipelines.media.frame import Affine, Frame
from schemas.codec import FRAME_RECORD, FrameRecords
from schemas.geometry import Floats, Pixels, patch_centers
from schemas.settings import Settings

_BATCH = 16

Aligned = tuple[list[Pixels], FrameRecords]


class Aligner:
    """It holds a batch of frames, and the few more that smoothing looks ahead to."""

    def __init__(self, settings: Settings, cropped: bool) -> None:
        self._settings = settings
        self._cropped = cropped
        self._landmarker = engines.landmarker(settings)
        self._waiting: list[Sighting] = []
        self._points = np.empty((0, 68, 2), np.float32)
        """Of the waiting sightings that have been measured, in their frames."""
        self._behind: tuple[Floats, list[float]] = np.empty((0, 2, 3), np.float32), []
        """The unsmoothed transforms and the times of the last frames given out."""
        self._held: Floats | None = None
        self._held_centers: Floats | None = None

    def add(self, sighting: Sighting) -> Aligned | None:
        self._waiting.append(sighting)
        return self._give(_BATCH) if len(self._waiting) == _BATCH + alignment.SMOOTHING_FRAMES else None

    def align_now(self, sighting: Sighting) -> Aligned:
        """In place of `add`, where no later frame can be waited for."""
        self._waiting.append(sighting)
        return self._give(1)

    def finish(self) -> Aligned | None:
        return self._give(len(self._waiting)) if self._waiting else None

    def _give(self, count: int) -> Aligned:
        new = self._waiting[len(self._points) :]
        if new:
            canvases = [
                _canvas_in_crop(s.frame) if self._cropped else self._landmarker.canvas(s.face) for s in new
            ]
            measured = self._landmarker.locate([sighting.frame for sighting in new], canvases)
            self._points = np.concatenate([self._points, measured])
        to_frames = self._place(count)
        sightings, self._waiting = self._waiting[:count], self._waiting[count:]
        points, self._points = self._points[:count], self._points[count:]

        records = np.empty(count, FRAME_RECORD)
        records["timestamp"] = [sighting.frame.time for sighting in sightings]
        records["frame_number"] = [sighting.frame.number for sighting in sightings]
        records["box"] = [sighting.face.box for sighting in sightings]
        records["confidence"] = [sighting.face.score for sighting in sightings]
        records["detected"] = [sighting.detected for sighting in sightings]
        records["transform"] = to_faces = alignment.inverted(to_frames)
        records["landmarks"] = landmarks = moved(points, to_faces)
        records["pose"] = poses = head_poses(np.array([sighting.face.points for sighting in sightings]))
        records["hidden"] = ~records["detected"]
        records["trusted"] = records["detected"] & (np.abs(poses[:, 0]) < 50)
        records["sharpness"] = [_sharpness(sighting) for sighting in sightings]
        centers = patch_centers(landmarks, self._settings.size)
        if self._settings.alignment == "fixed" and self._held_centers is None:
            self._held_centers = np.median(centers, axis=0)
        records["patch_centers"] = centers if self._held_centers is None else self._held_centers

        size, cut = self._settings.size, Frame.grey if self._settings.grey else Frame.colour
        places = zip(sightings, to_frames.reshape(-1, 6).tolist(), strict=True)
        return [cut(sighting.frame, Affine(*place), size, size) for sighting, place in places], records

    def _place(self, count: int) -> Floats:
        """From the face to the frame, for the first `count` that wait."""
        size = self._settings.size
        if self._cropped:
            frames = (sighting.frame for sighting in self._waiting[:count])
            resizes = [Affine.scaling(frame.width / size, frame.height / size) for frame in frames]
            return np.array(resizes, np.float32).reshape(-1, 2, 3)
        wanted = alignment.template(self._landmarker.mean, size, self._settings.margin)
        rigid = alignment.RIGID_POINTS
        fitted = alignment.fit_similarities(wanted[rigid], self._points[:, rigid])
        if self._settings.alignment == "fixed":
            if self._held is None:
                self._held = fitted.mean(axis=0, keepdims=True)
            return self._held.repeat(count, axis=0)
        behind, times = self._behind
        fitted = np.concatenate([behind, fitted])
        times = times + [sighting.frame.time for sighting in self._waiting]
        end = len(behind) + count
        kept = slice(max(end - alignment.SMOOTHING_FRAMES, 0), end)
        self._behind = fitted[kept], times[kept]
        return alignment.smooth(fitted, np.array(times))[len(behind) : end]


def _sharpness(sighting: Sighting) -> float:
    face = sighting.face
    picture = sighting.frame.grey(Affine.square(face.x, face.y, 0.7 * face.side, 64), 64, 64)
    detail, contrast = (
        cv2.meanStdDev(one)[1].item() for one in (cv2.Laplacian(picture, cv2.CV_16S), picture)
    )
    return detail / (contrast + 1)


def _canvas_in_crop(frame: Frame) -> Affine:
    side = alignment.CROP_BOX_SIDE * CANVAS / BOX
    x, y = alignment.CROP_BOX_CENTRE
    return Affine.square(x, y, side, CANVAS).then(Affine(frame.width, 0, -0.5, 0, frame.height, -0.5))
