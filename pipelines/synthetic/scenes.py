"""Frames and videos of posed subjects."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np

from pipelines.synthetic.expressions import EXPRESSIONS, express
from pipelines.synthetic.portraits import EYE_DISTANCE, ORIGIN, SIDE, X, Y, portrait
from schemas.geometry import Pixels

Size = tuple[int, int]
"""Width, then height."""

_FACE_CENTRE = ORIGIN + np.array([0, 0.45 * EYE_DISTANCE])
_FACE_SIDE = 2.2 * EYE_DISTANCE
_OPACITY = np.clip(5 * (1 - np.hypot(X / 1.9, (Y - 0.2) / 2.15)), 0, 1).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Pose:
    """One subject in one frame."""

    subject: int = 0
    """Any number from 0. Any 24 in a row are different people to a face recogniser."""
    expression: str = "neutral"
    strength: float = 1.0
    x: float = 0.5
    """The face's centre as a share of the frame's width, and `y` of its height."""
    y: float = 0.5
    scale: float = 0.45
    """The side of the face, from brows to chin, as a share of the frame's height."""
    roll: float = 0.0
    """Degrees anticlockwise."""


def render_frame(poses: Sequence[Pose], size: Size = (320, 240), backdrop: int = 0) -> Pixels:
    """An (H, W, 3) RGB frame. Later poses cover earlier ones, and each `backdrop` is another wall."""
    random = np.random.default_rng(backdrop)
    corners = random.integers(30, 170, (2, 2, 1), np.uint8) + random.integers(0, 60, 3, np.uint8)
    frame = np.asarray(cv2.resize(corners, size), np.uint8)
    for pose in poses:
        _paste(frame, pose)
    return frame


def sway(pose: Pose, strengths: Iterable[float], random: np.random.Generator) -> list[Pose]:
    """A pose for each strength, with the slow drift of a seated person's head."""
    phases, speeds = random.uniform(0, 2 * np.pi, 3), random.uniform(0.05, 0.15, 3)
    drift = (np.sin(phases + speeds * step) for step in itertools.count())
    reach = 0.04 * pose.scale
    return [
        replace(
            pose, strength=strength, x=pose.x + reach * x, y=pose.y + reach * y, roll=pose.roll + 4 * roll
        )
        for strength, (x, y, roll) in zip(strengths, drift, strict=False)
    ]


def render_clip(
    subject: int = 0,
    expression: str = "happiness",
    frames: int = 32,
    size: Size = (320, 240),
    seed: int | np.random.Generator = 0,
    strengths: Sequence[float] = (0.4, 1, 1, 0.8),
) -> Pixels:
    """(T, H, W, 3) frames of one subject, whose expression passes evenly through `strengths`."""
    random = np.random.default_rng(seed)
    x, y, scale = random.uniform((0.42, 0.46, 0.4), (0.58, 0.54, 0.5))
    course = np.interp(np.linspace(0, len(strengths) - 1, frames), range(len(strengths)), strengths)
    poses = sway(Pose(subject, expression, x=x, y=y, scale=scale), course, random)
    return np.stack([render_frame([pose], size, subject) for pose in poses])


def write_video(path: Path | str, frames: Iterable[Pixels], fps: int = 25) -> Path:
    """Write RGB frames of even width and height as H.264, in the container that the name implies."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(target), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "18", "threads": "1"})
        for number, frame in enumerate(frames):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target


def _paste(frame: Pixels, pose: Pose) -> None:
    height, width = frame.shape[:2]
    zoom = pose.scale * height / _FACE_SIDE
    centre = np.array([pose.x * width, pose.y * height])
    left, top = np.clip(centre - 0.6 * SIDE * zoom, 0, (width, height)).astype(int)
    right, bottom = np.clip(centre + 0.6 * SIDE * zoom, 0, (width, height)).astype(int)
    region = frame[top:bottom, left:right]
    if not region.size:
        return
    tile = express(portrait(pose.subject), EXPRESSIONS[pose.expression], pose.strength)
    if zoom < 0.7:  # Shrinking that far would alias.
        tile = np.asarray(cv2.GaussianBlur(tile, (0, 0), 0.35 / zoom), np.uint8)
    placing = cv2.getRotationMatrix2D(_FACE_CENTRE.tolist(), pose.roll, zoom)
    placing[:, 2] += centre - (left, top) - _FACE_CENTRE
    face, opacity = (cv2.warpAffine(layer, placing, region.shape[1::-1]) for layer in (tile, _OPACITY))
    region[:] = cv2.blendLinear(face, region, opacity, 1 - opacity)
