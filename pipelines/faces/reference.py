"""The reference engine: facenet-pytorch's own MTCNN and dlib's own shape predictor, with their defaults."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import dlib
import numpy as np
import torch
from facenet_pytorch.models.utils.detect_face import detect_face

from pipelines.faces.cache import converted, predictor_file
from pipelines.faces.convert_networks import load_stage
from pipelines.faces.face import Box, Detector, Face
from pipelines.faces.landmarks import BOX, CANVAS, canvas_around
from pipelines.media.frame import Affine, Frame
from schemas import storage
from schemas.geometry import Floats

_SMALLEST, _THRESHOLDS, _PYRAMID_STEP = 20, [0.6, 0.7, 0.7], 0.709


class FacenetDetector(Detector):
    """What `MTCNN().detect` runs. That class can't load its own weights under every version of torch.

    It searches the whole frame, whatever region is asked for.
    """

    def __init__(self) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._stages = [load_stage(name).to(self._device) for name in ("pnet", "rnet", "onet")]

    def search(
        self, frame: Frame, region: Box, smallest: float, largest: float, known: Sequence[Face] = ()
    ) -> list[Face]:
        if min(frame.width, frame.height) < _SMALLEST:  # facenet-pytorch would raise.
            return []
        with torch.no_grad():
            (boxes,), (points,) = detect_face(
                frame.rgb(), _SMALLEST, *self._stages, _THRESHOLDS, _PYRAMID_STEP, self._device
            )
        return [
            Face((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, score, five.astype("f4"))
            for (left, top, right, bottom, score), five in zip(boxes, points, strict=True)
        ]

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        found = self.search(frame, (0, 0, frame.width, frame.height), 0, math.inf) if faces else []
        return [face.nearest(found, 0.5) for face in faces]


class DlibLandmarker:
    """It reads the whole frame, in an upright box, and gives whole pixels."""

    def __init__(self, predictor: str | None) -> None:
        self.mean: Floats = np.load(converted(predictor) / "mean.npy")
        with tempfile.TemporaryDirectory() as folder:  # dlib reads only local files.
            (copy := Path(folder, "predictor.dat")).write_bytes(storage.read(predictor_file(predictor)))
            self._predictor = dlib.shape_predictor(str(copy))

    def canvas(self, face: Face) -> Affine:
        return canvas_around(face)

    def locate(self, frames: Sequence[Frame], canvases: Sequence[Affine]) -> Floats:
        shapes = (
            self._predictor(frame.rgb(), _rectangle(canvas))
            for frame, canvas in zip(frames, canvases, strict=True)
        )
        return np.array([[(point.x, point.y) for point in shape.parts()] for shape in shapes], np.float32)


def _rectangle(canvas: Affine) -> dlib.rectangle:
    edges = (CANVAS - 1 - BOX) / 2, (CANVAS - 1 + BOX) / 2
    corners = [(canvas.a * edge + canvas.c, canvas.e * edge + canvas.f) for edge in edges]
    return dlib.rectangle(*(round(value) for corner in corners for value in corner))
