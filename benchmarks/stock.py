"""The stock script: decord, MTCNN on each frame, dlib's 68 points and dlib's face chip.

`python -m benchmarks.stock OUTPUT FILE... [--tuned] [--every-face]` saves JPEG crops and landmarks, and
prints the frames read and the CPU seconds spent after loading.
"""

import argparse
import itertools
import os
import time
import warnings
from pathlib import Path
from unittest import mock

import cv2
import decord
import dlib
import numpy as np
import torch
from facenet_pytorch import MTCNN
from PIL import Image

from pipelines.faces.cache import packaged_file

SIZE = 224


def stock_mtcnn():
    """torch no longer reads its old weight files unless it is told to trust them."""
    with (
        mock.patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"),
        warnings.catch_warnings(action="ignore"),
    ):
        return MTCNN()


class Stock:
    """Tuned, it detects at half size on every fourth frame."""

    def __init__(self, tuned=False, every_face=False):
        torch.set_num_threads(1)
        cv2.setNumThreads(1)
        self.tuned, self.every_face = tuned, every_face
        self.frames = 0
        self.mtcnn = stock_mtcnn()
        model = packaged_file("face_recognition_models", "models/shape_predictor_68_face_landmarks.dat")
        self.predictor = dlib.shape_predictor(str(model))

    def faces(self, path, limit=None):
        """Each face's frame number, landmarks and chip. The largest of a frame comes first."""
        boxes = []
        for number, frame in enumerate(itertools.islice(_frames(str(path)), limit)):
            self.frames += 1
            if not self.tuned:
                boxes = self._detect(frame)
            elif number % 4 == 0:
                boxes = [2 * box for box in self._detect(cv2.resize(frame, None, fx=0.5, fy=0.5))]
            for box in boxes if self.every_face else boxes[:1]:
                shape = self.predictor(frame, _square(*box))
                points = np.array([(point.x, point.y) for point in shape.parts()], np.float32)
                yield number, points, dlib.get_face_chip(frame, shape, SIZE)

    def _detect(self, frame):
        boxes, _ = self.mtcnn.detect(frame)
        return [] if boxes is None else list(boxes.astype(float))


def _frames(path):
    if path.endswith((".jpg", ".png")):
        yield np.array(Image.open(path).convert("RGB"))
        return
    reader = decord.VideoReader(path, num_threads=1)
    for _ in range(len(reader)):
        yield reader.next().asnumpy()


def _square(left, top, right, bottom):
    """The HOG-style box that the landmark model expects."""
    side = ((right - left) * (bottom - top)) ** 0.5
    x, y, half = (left + right) / 2, (top + bottom) / 2 + 0.065 * side, 0.965 * side / 2
    return dlib.rectangle(*(round(edge) for edge in (x - half, y - half, x + half, y + half)))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("output", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--tuned", action="store_true")
    parser.add_argument("--every-face", action="store_true")
    parser.add_argument("--limit", type=int, help="of frames a file")
    options = parser.parse_args()
    stock = Stock(options.tuned, options.every_face)
    options.output.mkdir(parents=True, exist_ok=True)
    start = time.process_time()
    for file in options.files:
        numbers, landmarks = [], []
        with (options.output / f"{file.name}.mjpeg").open("wb") as crops:
            for number, points, chip in stock.faces(file, options.limit):
                crops.write(cv2.imencode(".jpg", chip[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1])
                numbers.append(number)
                landmarks.append(points)
        np.savez(options.output / f"{file.name}.npz", numbers=numbers, landmarks=landmarks)
    print(stock.frames, time.process_time() - start)


if __name__ == "__main__":
    main()
