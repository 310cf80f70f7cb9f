"""Sources with their predictions drawn on, one after another in one video."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from pipelines.media.frame import Affine, Frame
from pipelines.media.reading import read_frames
from pipelines.sources.source import Source, Span
from schemas.geometry import Pixels
from schemas.settings import Settings
from training.predict.prediction import Prediction

_MARK = "faceshards predict"
"""Stored as the encoding tool, which an editor replaces by its own name."""
_TICKS = 90_000
_SHORT_SIDE, _LONG_SIDE = 360, 1920
_IMAGE_SECONDS, _FRAME_SECONDS = 1.0, 0.04
_COLOURS = ((86, 180, 233), (230, 159, 0), (0, 200, 140), (240, 228, 66), (224, 141, 187), (245, 124, 60))


def is_annotated_video(tail: bytes) -> bool:
    return _MARK.encode() in tail


class AnnotatedVideo:
    """Its size is that of the first source, within bounds. The others are fitted into that."""

    def __init__(self, container: Any, settings: Settings) -> None:
        self._container, self._settings = container, settings
        self._stream = container.add_stream("libx264", 25, {"preset": "veryfast", "crf": "21", "bf": "0"})
        self._stream.codec_context.time_base = self._stream.time_base = Fraction(1, _TICKS)
        self._font = cv2.FontFace("sans")
        self._size: tuple[int, int] | None = None
        self._elapsed = 0.0
        self._tick = -1

    def add(self, source: Source, predictions: Iterable[Prediction]) -> None:
        first: float | None = None
        shown = 0.0
        with closing(read_frames(source.media, self._settings.decoder)) as frames:
            for frame, faces in self._paired(frames, iter(predictions), source.span != Span()):
                first = frame.time if first is None else first
                shown, picture = frame.time - first, self._drawn(frame, faces)
                self._encode(picture, self._elapsed + shown)
        if first is not None and source.media.kind in ("image", "pixels"):
            for shown in np.arange(_FRAME_SECONDS, _IMAGE_SECONDS, _FRAME_SECONDS).tolist():
                self._encode(picture, self._elapsed + shown)
        self._elapsed += shown + _FRAME_SECONDS

    def finish(self) -> None:
        if self._size is None:
            self._size = self._set_size(_SHORT_SIDE, _SHORT_SIDE)
            self._encode(np.zeros((*self._size, 3), np.uint8), 0.0)
        self._container.mux(self._stream.encode())

    def _paired(
        self, frames: Iterable[Frame], predictions: Iterator[Prediction], ranged: bool
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        """Where a model takes only some of the frames, a box stays until the next is due."""
        settings = self._settings
        stays = math.inf if settings.frames else 1 / settings.fps if settings.fps else 0.0
        latest: dict[int | None, Prediction] = {}
        coming = next(predictions, None)
        for frame in frames:
            while coming is not None and (coming.frame or 0) <= frame.number:
                latest[coming.track], coming = coming, next(predictions, None)
            current = (
                face
                for face in latest.values()
                if face.frame == frame.number or frame.time - (face.time or 0) < stays
            )
            if latest or not ranged:
                yield frame, list(current)
            if ranged and coming is None:
                return

    def _drawn(self, frame: Frame, faces: list[Prediction]) -> Pixels:
        self._size = width, height = self._size or self._set_size(frame.width, frame.height)
        scale = min(width / frame.width, height / frame.height)
        across, down = (max(round(side * scale), 1) for side in (frame.width, frame.height))
        left, top = (width - across) // 2, (height - down) // 2
        picture = np.zeros((height, width, 3), np.uint8)
        fitted = frame.colour(Affine.scaling(1 / scale, 1 / scale), across, down)
        picture[top : top + down, left : left + across] = fitted
        boxes = np.array([face.box for face in faces]).reshape(-1, 2, 2) * scale + (left, top)
        marks = [
            (face, corners, _COLOURS[(face.track or 0) % len(_COLOURS)])
            for face, corners in zip(
                faces, boxes.clip(0, (width - 1, height - 1)).round().astype(int).tolist(), strict=True
            )
        ]
        for _, (corner, opposite), colour in marks:
            cv2.rectangle(picture, corner, opposite, colour, max(height // 180, 1))
        for mark in marks:  # After all the boxes, so that none crosses a word.
            self._caption(picture, *mark)
        return picture

    def _caption(
        self, picture: Pixels, face: Prediction, corners: list[list[int]], colour: tuple[int, int, int]
    ) -> None:
        height, width = picture.shape[:2]
        (left, top), (right, _) = corners
        text = f"{face.track} {_answer(face)}"
        size = int(np.clip((right - left) / 7, max(height / 50, 11), max(height / 22, 11)))
        wide, tall = cv2.getTextSize((0, 0), text, (0, 0), self._font, size)[2] + size // 2, size * 3 // 2
        left, top = max(min(left, width - wide), 0), max(top - tall, 0)
        cv2.rectangle(picture, (left, top), (left + wide, top + tall), colour, cv2.FILLED)
        cv2.putText(picture, text, (left + size // 4, top + size * 11 // 10), (0, 0, 0), self._font, size)

    def _set_size(self, width: int, height: int) -> tuple[int, int]:
        scale = min(max(_SHORT_SIDE / min(width, height), 1), _LONG_SIDE / max(width, height))
        width, height = (2 * max(round(side * scale / 2), 1) for side in (width, height))
        self._stream.codec_context.width, self._stream.codec_context.height = width, height
        return width, height

    def _encode(self, picture: Pixels, seconds: float) -> None:
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = self._tick = max(round(seconds * _TICKS), self._tick + 1)
        frame.time_base = Fraction(1, _TICKS)
        self._container.mux(self._stream.encode(frame))


@contextmanager
def annotated_video(path: Path, settings: Settings) -> Iterator[AnnotatedVideo]:
    with av.open(str(path), "w", format="mp4") as container:
        container.metadata["encoding_tool"] = _MARK
        video = AnnotatedVideo(container, settings)
        yield video
        video.finish()


def _answer(face: Prediction) -> str:
    if face.withheld:
        return face.withheld.replace("_", " ")
    if face.prediction in face.probabilities:
        return f"{face.prediction} {face.probabilities[face.prediction]:.0%}"
    return face.prediction or " ".join(f"{name} {value:.2g}" for name, value in face.values.items())
