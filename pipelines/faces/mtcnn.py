"""The MTCNN cascade (Zhang et al. 2016) on facenet-pytorch's networks, in ONNX Runtime."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.faces.appearance import is_grey
from pipelines.faces.face import Box, Detector, Face
from pipelines.faces.proposals import Pyramid, run_all, suppress
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats, Pixels

_CROP = 48
_STRONG_REDUCTION = 3.3
_QUARTER = math.pi / 2
_LEAST_TILT, _RETRY_TILT = 0.2, 0.6

# Logits.
_KEEP = math.log(0.7 / 0.3)  # The published threshold of R-Net and O-Net.
_SURE = math.log(0.98 / 0.02)
"""What a face must reach on a second try, since more tries give more false faces."""
_LAST_TRY = math.log(0.97 / 0.03)
_NEAR_MISS, _RETRY_TILTED = -2.5, 2.0
_SURELY_UPRIGHT, _TURN_MARGIN = 7.0, 2.0
_MOST_RETRIES = 4
_SCALE_SHIFTS, _FACE_IN_HEAD = (1.0, 1.12, 1.26), 0.8
_TINT = 1.08, 0.97, 0.9, 0


class _Square(NamedTuple):
    x: float
    y: float
    side: float
    roll: float


class _Scored(NamedTuple):
    logit: float
    face: Face


class Mtcnn(Detector):
    def search(
        self, frame: Frame, region: Box, smallest: float, largest: float, known: Sequence[Face] = ()
    ) -> list[Face]:
        turns = _shared_turns(known)
        faces = _best_orientations(frame, _search(frame, region, smallest, largest, turns, known))
        if not known and (turns := _shared_turns(faces)):  # The whole picture is turned.
            faces += _best_orientations(frame, _search(frame, region, smallest, largest, turns, faces))
        return faces

    def search_turned(self, frame: Frame) -> list[Face]:
        whole, smallest = (0, 0, frame.width, frame.height), max(min(frame.width, frame.height) / 12, 20)
        for turns in (1, 3, 2):
            found = _search(frame, whole, smallest, math.inf, turns, ())
            if sure := [one for one in found if one.logit > _SURE + _TURN_MARGIN / 2]:
                return _best_orientations(frame, sure)
        return []

    def search_again(self, frame: Frame, smallest: float) -> list[Face]:
        frame, whole = _with_colour(frame), (0, 0, frame.width, frame.height)
        found: list[_Scored] = []
        for shift in _SCALE_SHIFTS:  # The first two stages are touchy about a face's exact size.
            pyramid = Pyramid(frame, whole, smallest * shift, 0)
            proposed = pyramid.propose(math.inf)
            found += _cascade(frame, pyramid, proposed, _sure(found))
            # P-Net takes in a large head of hair, and the later stages then see no face.
            heads = _apart(proposed[proposed[:, 3] > _SURE], _sure(found))[:_MOST_RETRIES].tolist()
            scored = _score(frame, [_Square(x, y, _FACE_IN_HEAD * side, 0) for x, y, side, _ in heads])
            for _ in range(2):
                scored = _score(frame, [_around(face) for logit, face in scored if logit > _NEAR_MISS])
                found += scored
        return _best_orientations(frame, _distinct([one for one in found if one.logit > _LAST_TRY]))

    def confirm(self, frame: Frame, faces: Sequence[Face]) -> list[Face | None]:
        scored = _score(frame, [_around(face) for face in faces])
        return [face if logit > _KEEP else None for logit, face in scored]


def _search(
    frame: Frame, region: Box, smallest: float, largest: float, turns: int, known: Sequence[Face]
) -> list[_Scored]:
    pyramid = Pyramid(frame, region, smallest, turns)
    return _cascade(frame, pyramid, pyramid.propose(largest), known)


def _with_colour(frame: Frame) -> Frame:
    """MTCNN leans on the colour of skin, so a grey picture is tinted."""
    if not is_grey(frame):
        return frame
    return Frame.of(np.asarray(cv2.multiply(frame.rgb(), np.array(_TINT)), np.uint8))


def _cascade(frame: Frame, pyramid: Pyramid, proposed: Floats, known: Sequence[Face]) -> list[_Scored]:
    """Large squares go first: a close-up's eyes and mouth give many small ones, which can then be skipped."""
    large = proposed[:, 2] > min(frame.width, frame.height) / 3
    found: list[_Scored] = []
    for squares in (proposed[large], proposed[~large]):
        taken = [*known, *_sure(found)]
        if len(squares := _apart(squares, taken)):
            found += _third_stage(frame, squares[:, 3], pyramid.screen(squares), pyramid.roll, taken)
    return _distinct(found)


def _distinct(found: list[_Scored]) -> list[_Scored]:
    kept: list[_Scored] = []
    for one in sorted(found, key=lambda one: -one.logit):
        if all(one.face.overlap(other.face) < 0.7 for other in kept):
            kept.append(one)
    return kept


def _third_stage(
    frame: Frame, first_logits: Floats, squares: Floats, roll: float, known: Sequence[Face]
) -> list[_Scored]:
    found: list[_Scored] = []
    near_misses: list[_Scored] = []

    def score(candidates: list[_Square], least: float) -> None:
        for one in _score(frame, candidates):
            if one.logit > _NEAR_MISS:
                (found if one.logit > least else near_misses).append(one)

    def unexplained(rows: Floats, *tilts: float) -> list[_Square]:
        left = _apart(rows, [*known, *_sure(found)]).tolist()
        return [_Square(x, y, side, roll + tilt) for x, y, side, _ in left for tilt in tilts]

    # One square of each cluster, and the others only if that one gave no sure face.
    passed = suppress(squares[squares[:, 3] > _KEEP], 0.6)
    first = unexplained(suppress(passed, 0.2), 0)
    score(first, _KEEP)
    score([square for square in unexplained(passed, 0) if square not in first], _KEEP)
    # Second tries. The first two stages bear a strong roll and O-Net doesn't.
    tilted = unexplained(passed[passed[:, 3] > _RETRY_TILTED], -_RETRY_TILT, _RETRY_TILT)
    score(tilted[: 2 * _MOST_RETRIES], _SURE)
    # R-Net drops some faces that P-Net is sure of, mostly grey ones.
    doubted = (squares[:, 3] <= _KEEP) & (squares[:, 3] > _NEAR_MISS) & (first_logits + squares[:, 3] > -0.5)
    score(unexplained(suppress(squares[doubted], 0.6), 0)[:_MOST_RETRIES], _SURE)
    # O-Net's own box is better placed than the square that it was shown.
    unsure = sorted((one for one in found + near_misses if one.logit <= _SURE), key=lambda one: -one.logit)
    again = [face for _, face in unsure if all(face.overlap(other) < 0.7 for other in _sure(found))]
    score([_around(face) for face in again[:_MOST_RETRIES]], _SURE)
    return found


def _best_orientations(frame: Frame, found: list[_Scored]) -> list[Face]:
    """O-Net half accepts a face that is upside down, and then puts the mouth on the forehead."""
    faces = []
    for logit, face in found:
        square = _around(face)
        if logit < _SURELY_UPRIGHT:
            turned = [square._replace(roll=square.roll + turns * _QUARTER) for turns in (1, 2, 3)]
            best = max(_score(frame, turned), key=lambda one: one.logit)
            if best.logit > max(logit - _TURN_MARGIN, _KEEP):
                best = max(best, *_score(frame, [_around(best.face)]), key=lambda one: one.logit)
                if best.logit > max(logit, _SURE) + _TURN_MARGIN:
                    faces.append(best.face)
                    continue
        if square.roll % _QUARTER:  # O-Net underrates a strong roll, so it is shown the face turned back.
            (level,) = _score(frame, [square])
            face = level.face if level.logit > min(logit, _SURE) else face
        faces.append(face)
    return faces


def _shared_turns(faces: Sequence[Face]) -> int:
    """The quarter turns by which all these faces are rolled, or 0."""
    turns = {round(face.roll / _QUARTER) % 4 for face in faces}
    tilts = (abs(math.remainder(face.roll, _QUARTER)) for face in faces)
    return turns.pop() if len(turns) == 1 and min(tilts) < 2 * _LEAST_TILT else 0


def _around(face: Face) -> _Square:
    roll = face.roll
    level = round(roll / _QUARTER) * _QUARTER
    return _Square(
        face.x, face.y, max(face.width, face.height), roll if abs(roll - level) > _LEAST_TILT else level
    )


def _sure(found: list[_Scored]) -> list[Face]:
    return [face for logit, face in found if logit > _SURE]


def _apart(squares: Floats, faces: Sequence[Face]) -> Floats:
    """Without the squares that show one of these faces, or a part of one."""
    for face in faces if len(squares) else ():
        near = np.abs(squares[:, :2] - (face.x, face.y)).max(axis=1) < 0.35 * face.side
        squares = squares[~(near & (squares[:, 2] < 2 * face.side))]
    return squares


def _score(frame: Frame, squares: list[_Square]) -> list[_Scored]:
    """O-Net's face in each square."""
    if not squares:
        return []
    scored = []
    outputs = run_all("onet", [_crop(frame, square) for square in squares])
    for (x, y, side, roll), output in zip(squares, outputs, strict=True):
        logit, left, top, right, bottom = output[:5].tolist()
        size = side * (1 + right - left), side * (1 + bottom - top)
        width, height = size[::-1] if round(roll / _QUARTER) % 2 else size
        middle, scale = complex(x, y), cmath.rect(side, roll)
        centre = middle + scale * complex(left + right, top + bottom) / 2
        if not (0 <= centre.real < frame.width and 0 <= centre.imag < frame.height and min(size) > 6):
            logit = -math.inf
        points = (middle + scale * (output[5:10] + 1j * output[10:] - (0.5 + 0.5j))).view(np.float32)
        face = Face(centre.real, centre.imag, width, height, 1 / (1 + math.exp(-logit)), points.reshape(5, 2))
        scored.append(_Scored(logit, face))
    return scored


def _crop(frame: Frame, square: _Square) -> Pixels:
    """A strong reduction reads 16 pixels for each, not all: it then costs the same at any frame size."""
    x, y, side, roll = square
    if side < _STRONG_REDUCTION * _CROP:
        return frame.colour(Affine.square(x, y, side, _CROP, roll), _CROP, _CROP)
    twice = frame.colour(Affine.square(x, y, side, 2 * _CROP, roll), 2 * _CROP, 2 * _CROP, sharp=True)
    return np.asarray(cv2.resize(twice, (_CROP, _CROP), interpolation=cv2.INTER_AREA), np.uint8)
