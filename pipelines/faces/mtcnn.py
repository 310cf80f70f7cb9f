"""The MTCNN cascade (Zhang et al. 2016) on facenet-pytorch's networks, in ONNX Runtime."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from pipelines.faces.face import Box, Face
from pipelines.faces.weights import network
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats

_CELL, _STRIDE = 12, 2
_PYRAMID_STEP = 0.709
_PROPOSE, _KEEP = math.log(0.6 / 0.4), math.log(0.7 / 0.3)  # The published thresholds, as logits.
_BAND_PIXELS = 1 << 17
_BATCH = 32


class Mtcnn:
    """Candidates pass between the stages as rows of centre x, centre y, side and logit."""

    def search(
        self, frame: Frame, region: Box, smallest: float, largest: float, known: Sequence[Face] = ()
    ) -> list[Face]:
        candidates = _propose(frame, region, smallest, largest)
        for face in known:
            near = np.abs(candidates[:, :2] - (face.x, face.y)).max(axis=1) < 0.35 * face.side
            candidates = candidates[~(near & (candidates[:, 2] < 2 * face.side))]
        if not len(candidates):
            return []
        candidates = _suppress(candidates, 0.6)
        outputs = _judge("rnet", 24, frame, candidates)
        candidates = _suppress(_shifted(candidates, outputs)[outputs[:, 0] > _KEEP], 0.6)
        faces: list[Face] = []
        for face in sorted(filter(None, _refine(frame, candidates)), key=lambda face: -face.score):
            if all(face.overlap(other) < 0.7 for other in faces):
                faces.append(face)
        return faces

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        squares = [(face.x, face.y, max(face.width, face.height), 0) for face in faces]
        return _refine(frame, np.array(squares, np.float32))


def _propose(frame: Frame, region: Box, smallest: float, largest: float) -> Floats:
    left, top = max(region[0], 0), max(region[1], 0)
    width, height = min(region[2], frame.width) - left, min(region[3], frame.height) - top
    found = [np.empty((0, 4), np.float32)]
    picture: Any = None
    side = smallest
    while side <= min(width, height) and side < largest:
        size = round(width * _CELL / side), round(height * _CELL / side)
        to_frame = Affine.scaling(width / size[0], height / size[1]).then(Affine(c=left, f=top))
        picture = frame.colour(to_frame, *size) if picture is None else cv2.resize(picture, size)
        # A large picture goes through in bands, which bounds memory and stays in the cache.
        band = max(_BAND_PIXELS // size[0] // 2 * 2, 64)
        for start in range(0, size[1] - _CELL + 1, band):
            outputs = _run("pnet", picture[None, start : start + band + _CELL - _STRIDE])[0]
            rows, columns = np.nonzero(outputs[0] > _PROPOSE)
            if len(rows):
                cells = np.full((len(rows), 4), side, np.float32)
                cells[:, 0] = (columns * _STRIDE + (_CELL - 1) / 2) * to_frame.a + to_frame.c
                cells[:, 1] = (rows * _STRIDE + start + (_CELL - 1) / 2) * to_frame.e + to_frame.f
                found.append(_suppress(_shifted(cells, outputs[:, rows, columns].T), 0.5))
        side /= _PYRAMID_STEP
    return np.concatenate(found)


def _refine(frame: Frame, candidates: Floats) -> list[Face | None]:
    if not len(candidates):
        return []
    faces: list[Face | None] = []
    for (x, y, side, _), output in zip(
        candidates.tolist(), _judge("onet", 48, frame, candidates), strict=True
    ):
        logit, left, top, right, bottom = output[:5].tolist()
        width, height = side * (1 + right - left), side * (1 + bottom - top)
        centre = x + side * (left + right) / 2, y + side * (top + bottom) / 2
        inside = 0 <= centre[0] < frame.width and 0 <= centre[1] < frame.height
        if logit > _KEEP and inside and min(width, height) > 6:
            points = (output[5:].reshape(2, 5).T - 0.5) * side + np.array([x, y], np.float32)
            faces.append(Face(*centre, width, height, 1 / (1 + math.exp(-logit)), points))
        else:
            faces.append(None)
    return faces


def _judge(name: str, size: int, frame: Frame, candidates: Floats) -> Floats:
    crops = [
        frame.colour(Affine.square(x, y, side, size), size, size) for x, y, side, _ in candidates.tolist()
    ]
    return np.concatenate([_run(name, np.array(crops[i : i + _BATCH])) for i in range(0, len(crops), _BATCH)])


def _shifted(squares: Floats, outputs: Floats) -> Floats:
    """The squares around the boxes that a stage regressed."""
    side, near, far = squares[:, 2:3], outputs[:, 1:3], outputs[:, 3:5]
    centres = squares[:, :2] + side * (near + far) / 2
    return np.hstack([centres, side * (1 + (far - near).max(axis=1, keepdims=True)), outputs[:, :1]])


def _suppress(squares: Floats, overlap: float) -> Floats:
    if len(squares) < 2:
        return squares
    side = squares[:, 2:3]
    boxes = np.hstack([squares[:, :2] - side / 2, side, side])
    return squares[np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), squares[:, 3].tolist(), 0, overlap), np.intp)]


def _run(name: str, pictures: Any) -> Floats:
    outputs: Floats = network(name).run(None, {"pictures": pictures})[0]
    return outputs
