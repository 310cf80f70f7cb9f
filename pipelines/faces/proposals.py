"""MTCNN's first two stages, P-Net and R-Net, which read one pyramid of pictures.

Squares are rows of centre x, centre y, side and logit, in the frame.
"""

import math
from typing import Any

import cv2
import numpy as np

from pipelines.faces.cache import network
from pipelines.faces.face import Box
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats, Pixels

_CELL, _STRIDE, _CROP = 12, 2, 24
_STEP = 0.709
_PROPOSE = math.log(0.6 / 0.4)  # The published threshold, as a logit.
_BORDER = 2
"""Added around each level, for faces that the frame cuts."""
_BAND_PIXELS = 1 << 17
_BATCH = 32
_QUARTER_TURNS = 1, 1j, -1, -1j


class Pyramid:
    """A region at ever smaller scales, turned so that faces with a roll of `turns` quarters are upright."""

    def __init__(self, frame: Frame, region: Box, smallest: float, turns: int) -> None:
        left, top = max(region[0], 0), max(region[1], 0)
        right, bottom = min(region[2], frame.width), min(region[3], frame.height)
        self._centre = complex(left + right - 1, top + bottom - 1) / 2
        self.roll, self._turn = turns * math.pi / 2, _QUARTER_TURNS[turns]
        self._size = (right - left, bottom - top)[:: -1 if turns % 2 else 1]
        self._smallest = smallest
        self._levels: list[Any] = []
        if smallest <= min(self._size):
            # R-Net reads the smallest faces at twice P-Net's scale.
            step = max(smallest / _CROP, 1)
            width, height = (round(length / step) for length in self._size)
            across, down = self._turn * self._size[0] / width, 1j * self._turn * self._size[1] / height
            origin = self._centre - (across * (width - 1) + down * (height - 1)) / 2
            to_frame = Affine(across.real, down.real, origin.real, across.imag, down.imag, origin.imag)
            self._levels.append(frame.colour(to_frame, width, height))

    def propose(self, largest: float) -> Floats:
        """P-Net's squares."""
        width, height = self._size
        cells, outputs = [np.empty((0, 3), np.float32)], [np.empty((0, 5), np.float32)]
        side = self._smallest
        while self._levels and side < min(largest, min(self._size) * _CELL / (_CELL - 2 * _BORDER)):
            size = round(width * _CELL / side), round(height * _CELL / side)
            self._levels.append(cv2.resize(self._levels[-1], size))
            padded = cv2.copyMakeBorder(
                self._levels[-1], _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_REPLICATE
            )
            # A large picture goes through in bands, which bounds memory and stays in the cache.
            band = max(_BAND_PIXELS // size[0] // 2 * 2, 64)
            for start in range(0, len(padded) - _CELL + 1, band):
                maps = run("pnet", padded[None, start : start + band + _CELL - _STRIDE])[0]
                rows, columns = np.nonzero(maps[0] > _PROPOSE)
                if len(rows):
                    found = np.full((len(rows), 3), side, np.float32)
                    found[:, 0] = (columns * _STRIDE + (_CELL / 2 - _BORDER)) * (width / size[0])
                    found[:, 1] = (rows * _STRIDE + (start + _CELL / 2 - _BORDER)) * (height / size[1])
                    cells.append(found)
                    outputs.append(maps[:, rows, columns].T)
            side /= _STEP
        squares = np.concatenate(cells)
        places = self._centre + self._turn * (_places(squares) - complex(width, height) / 2)
        squares[:, 0], squares[:, 1] = places.real, places.imag
        return suppress(self._shifted(squares, np.concatenate(outputs)), 0.55)

    def screen(self, squares: Floats) -> Floats:
        """The same squares, as R-Net places and scores them."""
        if not len(squares):
            return squares
        places = (_places(squares) - self._centre) / self._turn + complex(*self._size) / 2
        crops = [self._crop(*square) for square in zip(places.tolist(), squares[:, 2].tolist(), strict=True)]
        return self._shifted(squares, run_all("rnet", crops))

    def _crop(self, place: complex, side: float) -> Pixels:
        """From the smallest level that has enough pixels."""
        enough = 0.9 * _CROP * self._size[0] / side
        level = next((level for level in reversed(self._levels) if level.shape[1] >= enough), self._levels[0])
        x, y = level.shape[1] / self._size[0], level.shape[0] / self._size[1]
        step, reach = side / _CROP, side * (_CROP - 1) / _CROP / 2
        left, top = (place.real - reach) * x - 0.5, (place.imag - reach) * y - 0.5
        matrix = np.array(((step * x, 0, left), (0, step * y, top)))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop: Any = cv2.warpAffine(
            level, matrix, (_CROP, _CROP), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return crop  # type: ignore[no-any-return]

    def _shifted(self, squares: Floats, outputs: Floats) -> Floats:
        """The squares around the boxes that a stage regressed."""
        side, near, far = squares[:, 2], _places(outputs[:, 1:]), _places(outputs[:, 3:])
        places, growth = _places(squares) + side * self._turn * (near + far) / 2, far - near
        side = side * (1 + np.maximum(growth.real, growth.imag))
        return np.array([places.real, places.imag, side, outputs[:, 0]], np.float32).T


def suppress(squares: Floats, overlap: float) -> Floats:
    """The best of each overlapping group, best first."""
    if len(squares) < 2:
        return squares
    side = squares[:, 2:3]
    boxes = np.hstack([squares[:, :2] - side / 2, side, side]).tolist()
    return squares[np.asarray(cv2.dnn.NMSBoxes(boxes, (squares[:, 3] + 100).tolist(), 0, overlap), np.intp)]


def run(name: str, pictures: Any) -> Floats:
    outputs: Floats = network(name).run(None, {"pictures": pictures})[0]
    return outputs


def run_all(name: str, crops: list[Pixels]) -> Floats:
    return np.concatenate([run(name, np.array(crops[i : i + _BATCH])) for i in range(0, len(crops), _BATCH)])


def _places(rows: Floats) -> Any:
    """The first two columns as complex numbers."""
    return rows[:, 0] + 1j * rows[:, 1]
