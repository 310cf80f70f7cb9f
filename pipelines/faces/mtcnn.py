"""The MTCNN cascade (Zhang et al. 2016) on facenet-pytorch's networks, in ONNX Runtime."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from pipelines.faces.cache import network
from pipelines.faces.face import Box, Face
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats, Pixels

_CELL, _STRIDE = 12, 2
_PYRAMID_STEP = 0.709
_PROPOSE, _KEEP = math.log(0.6 / 0.4), math.log(0.7 / 0.3)  # The published thresholds, as logits.
_BAND_PIXELS = 1 << 17
_BATCH = 32
_STRONG_REDUCTION = 3.3
_RETRY = 2.0
_LEAST_TILT, _RETRY_TILT, _MOST_TILT = 0.2, 0.6, 1.1

_Square = tuple[float, float, float, float]
"""Centre x, centre y, side and roll."""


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
        outputs = _judge("rnet", 24, frame, _upright(candidates))
        candidates = _suppress(_shifted(candidates, outputs)[outputs[:, 0] > _KEEP], 0.6)
        faces = list(filter(None, _refine(frame, _upright(candidates))))
        # The first two stages bear a strong roll and O-Net doesn't, so what only it doubts is tried tilted.
        sure = [face for face in faces if face.score > 0.98]
        doubted = [
            (x, y, side, roll)
            for x, y, side, logit in candidates.tolist()
            if logit > _RETRY and all(math.hypot(x - face.x, y - face.y) > face.side / 2 for face in sure)
            for roll in (-_RETRY_TILT, _RETRY_TILT)
        ]
        faces += [face for face in _refine(frame, doubted[:8]) if face and face.score > 0.98]
        kept: list[Face] = []
        for face in sorted(faces, key=lambda face: -face.score):
            if all(face.overlap(other) < 0.7 for other in kept):
                kept.append(face)
        return [self.confirm(frame, [face])[0] or face if _tilt(face) else face for face in kept]

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        return _refine(frame, [(f.x, f.y, max(f.width, f.height), _tilt(f)) for f in faces])


def _propose(frame: Frame, region: Box, smallest: float, largest: float) -> Floats:
    left, top = max(region[0], 0), max(region[1], 0)
    width, height = min(region[2], frame.width) - left, min(region[3], frame.height) - top
    found = [np.empty((0, 4), np.float32)]
    picture: Any = None
    side = smallest
    while side <= min(width, height) and side < largest:
        size = round(width * _CELL / side), round(height * _CELL / side)
        to_frame = Affine.scaling(width / size[0], height / size[1]).then(Affine(c=left, f=top))
        picture = _glance(frame, to_frame, *size) if picture is None else cv2.resize(picture, size)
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


def _tilt(face: Face) -> float:
    """O-Net underrates a strong roll, so it is shown such a face turned back."""
    roll = face.roll
    return min(max(roll, -_MOST_TILT), _MOST_TILT) if abs(roll) > _LEAST_TILT else 0.0


def _refine(frame: Frame, squares: list[_Square]) -> list[Face | None]:
    if not squares:
        return []
    faces: list[Face | None] = []
    for (x, y, side, roll), output in zip(squares, _judge("onet", 48, frame, squares), strict=True):
        logit, left, top, right, bottom = output[:5].tolist()
        width, height = side * (1 + right - left), side * (1 + bottom - top)
        middle, scale = complex(x, y), cmath.rect(side, roll)
        centre = middle + scale * complex(left + right, top + bottom) / 2
        inside = 0 <= centre.real < frame.width and 0 <= centre.imag < frame.height
        if logit > _KEEP and inside and min(width, height) > 6:
            points = middle + scale * (output[5:10] + 1j * output[10:] - (0.5 + 0.5j))
            score = 1 / (1 + math.exp(-logit))
            faces.append(
                Face(centre.real, centre.imag, width, height, score, points.view(np.float32).reshape(5, 2))
            )
        else:
            faces.append(None)
    return faces


def _upright(candidates: Floats) -> list[_Square]:
    return [(x, y, side, 0.0) for x, y, side, _ in candidates.tolist()]


def _judge(name: str, size: int, frame: Frame, squares: list[_Square]) -> Floats:
    crops = [
        _glance(frame, Affine.square(x, y, side, size, roll), size, size) for x, y, side, roll in squares
    ]
    return np.concatenate([_run(name, np.array(crops[i : i + _BATCH])) for i in range(0, len(crops), _BATCH)])


def _glance(frame: Frame, to_frame: Affine, width: int, height: int) -> Pixels:
    """A strong reduction from 16 pixels for each, not from all: it then costs the same at any frame size."""
    if math.hypot(to_frame.a, to_frame.d) < _STRONG_REDUCTION:
        return frame.colour(to_frame, width, height)
    twice = frame.colour(Affine.scaling(0.5, 0.5).then(to_frame), 2 * width, 2 * height, sharp=True)
    return np.asarray(cv2.resize(twice, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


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
