"""From one fragment's sightings to aligned faces with their records."""

from typing import Any

import numpy as np

from pipelines.faces import alignment, engines, quality
from pipelines.faces.landmarks import BOX, CANVAS, moved
from pipelines.faces.tracking import Sighting
from pipelines.media.frame import Affine, Frame
from schemas.codec import FRAME_RECORD, FrameRecords, Planes
from schemas.geometry import Floats, Pixels, patch_centers
from schemas.settings import Settings

_BATCH = 16

Aligned = tuple[list[Any], FrameRecords]
"""With a picture for each frame: see `stacked`."""


def stacked(pictures: list[Any]) -> Pixels | Planes:
    """As `encode_members` takes them."""
    if isinstance(pictures[0], Planes):
        return Planes(*map(np.concatenate, zip(*pictures, strict=True)))
    return np.array(pictures).reshape(len(pictures), *pictures[0].shape[:2], -1)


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
            located = self._landmarker.locate([sighting.frame for sighting in new], canvases)
            self._points = np.concatenate([self._points, located])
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
        measured = not self._cropped and self._settings.detector == "mtcnn"
        records["pose"], trusted = quality.poses_and_trust([one.face for one in sightings], points, measured)
        records["hidden"] = ~records["detected"]
        records["trusted"] = records["detected"] & trusted
        records["sharpness"] = [quality.sharpness(sighting.frame, sighting.face) for sighting in sightings]
        centers = patch_centers(landmarks, self._settings.size)
        if self._settings.alignment == "fixed" and self._held_centers is None:
            self._held_centers = np.median(centers, axis=0)
        records["patch_centers"] = centers if self._held_centers is None else self._held_centers

        places = zip(sightings, to_frames.reshape(-1, 6).tolist(), strict=True)
        return [self._cut(sighting.frame, Affine(*place)) for sighting, place in places], records

    def _cut(self, frame: Frame, to_frame: Affine) -> Pixels | Planes:
        settings, size = self._settings, self._settings.size
        if settings.grey:
            return frame.grey(to_frame, size, size)
        if settings.lossless or settings.frames or settings.store_patches:
            return frame.colour(to_frame, size, size)
        return frame.jpeg_planes(to_frame, size)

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


def _canvas_in_crop(frame: Frame) -> Affine:
    side = alignment.CROP_BOX_SIDE * CANVAS / BOX
    x, y = alignment.CROP_BOX_CENTRE
    return Affine.square(x, y, side, CANVAS).then(Affine(frame.width, 0, -0.5, 0, frame.height, -0.5))
