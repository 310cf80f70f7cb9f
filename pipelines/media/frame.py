"""A decoded picture, which gives any part of itself upright and with square pixels."""

import math
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from schemas.codec import Planes
from schemas.geometry import Pixels


class Affine(NamedTuple):
    """(x, y) to (a x + b y + c, d x + e y + f), with pixel centres at whole numbers.

    Plain floats, since NumPy's overhead on six numbers would rival the warps themselves.
    """

    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0
    e: float = 1.0
    f: float = 0.0

    @classmethod
    def scaling(cls, x: float, y: float) -> Affine:
        """A resize, which keeps the picture's outer corner in place."""
        return cls(x, 0.0, (x - 1) / 2, 0.0, y, (y - 1) / 2)

    @classmethod
    def square(cls, x: float, y: float, side: float, size: int, roll: float = 0.0) -> Affine:
        """From a picture of `size` pixels to the square centred on (x, y)."""
        cos, sin, middle = math.cos(roll) * side / size, math.sin(roll) * side / size, (size - 1) / 2
        return cls(cos, -sin, x - (cos - sin) * middle, sin, cos, y - (sin + cos) * middle)

    def then(self, other: Affine) -> Affine:
        if other == IDENTITY:
            return self
        a, b, c, d, e, f = self
        p, q, r, s, t, u = other
        return Affine(
            p * a + q * d, p * b + q * e, p * c + q * f + r, s * a + t * d, s * b + t * e, s * c + t * f + u
        )


IDENTITY = Affine()
_MATRIX = struct.Struct("6d")
_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True, slots=True)
class View:
    """How stored pixels are shown."""

    width: int
    height: int
    to_stored: Affine = IDENTITY
    to_rgb: NDArray[np.float32] | None = None
    """(3, 4), for Y, U and V planes."""
    to_chroma: Affine = IDENTITY
    """From the Y plane to the other two."""
    to_jpeg: list[list[float]] | None = None
    """As `to_rgb`, but to JPEG's Y, Cb and Cr."""


@dataclass(frozen=True, slots=True)
class Frame:
    """Only the part that is asked for is converted and turned, so cost follows the face, not the frame."""

    number: int
    time: float
    planes: tuple[Pixels, ...]
    """Y, U and V; or one grey or RGB picture."""
    view: View

    @classmethod
    def of(cls, picture: Pixels, number: int = 0, time: float = 0.0) -> Frame:
        """From an upright (H, W) or (H, W, 3) picture."""
        return cls(number, time, (picture,), View(picture.shape[1], picture.shape[0]))

    @property
    def width(self) -> int:
        return self.view.width

    @property
    def height(self) -> int:
        return self.view.height

    def rgb(self) -> Pixels:
        return self.colour(IDENTITY, self.width, self.height)

    def colour(self, to_frame: Affine, width: int, height: int, *, sharp: bool = False) -> Pixels:
        """The (height, width, 3) RGB picture whose pixels lie where `to_frame` puts them.

        `sharp` skips the averaging that keeps a strong reduction from aliasing.
        """
        to_stored = to_frame.then(self.view.to_stored)
        picture = _warp(self.planes[0], to_stored, width, height, sharp)
        if self.view.to_rgb is not None:
            to_chroma = to_stored.then(self.view.to_chroma)
            chroma = [_warp(plane, to_chroma, width, height, sharp) for plane in self.planes[1:]]
            picture = cv2.transform(cv2.merge([picture, *chroma]), self.view.to_rgb)
        rgb: Pixels = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
        return rgb

    def jpeg_planes(self, to_frame: Affine, size: int) -> Planes:
        """A square picture as JPEG holds it. From a video it takes half the work of going through RGB."""
        to_stored, half = to_frame.then(self.view.to_stored), size // 2
        if self.view.to_jpeg is None:
            luma, red, blue = cv2.split(cv2.cvtColor(self.colour(to_frame, size, size), cv2.COLOR_RGB2YCrCb))
            return Planes(
                luma, *(cv2.resize(one, (half, half), interpolation=cv2.INTER_AREA) for one in (blue, red))
            )
        to_chroma = Affine.scaling(2, 2).then(to_stored).then(self.view.to_chroma)
        luma = _warp(self.planes[0], to_stored, size, size, False)
        u, v = (_warp(plane, to_chroma, half, half, False) for plane in self.planes[1:])
        (gain, of_u, of_v, offset), *chroma_rows = self.view.to_jpeg
        if abs(of_u) + abs(of_v) < 0.01:
            luma = cv2.addWeighted(luma, gain, luma, 0, offset + 128 * (of_u + of_v))
        else:  # HD video weighs the colours otherwise than JPEG does.
            tint = cv2.resize(cv2.addWeighted(u, of_u, v, of_v, 128 * (1 - of_u - of_v)), (size, size))
            luma = cv2.addWeighted(luma, gain, tint, 1, offset - 128 * (1 - of_u - of_v))
        return Planes(luma, *(cv2.addWeighted(u, a, v, b, shift) for _, a, b, shift in chroma_rows))

    def brightness(self, to_frame: Affine, width: int, height: int) -> Pixels:
        """As `grey` with `sharp`, but black and white may be off, which a comparison doesn't mind."""
        picture = _warp(self.planes[0], to_frame.then(self.view.to_stored), width, height, True)
        grey: Pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
        return grey

    def grey(self, to_frame: Affine, width: int, height: int, *, sharp: bool = False) -> Pixels:
        """As `colour`, but (height, width)."""
        picture = _warp(self.planes[0], to_frame.then(self.view.to_stored), width, height, sharp)
        if picture.ndim == 3:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        elif self.view.to_rgb is not None and (gain := float(self.view.to_rgb[0, 0])) > 1:
            picture = cv2.addWeighted(picture, gain, picture, 0, -16 * gain)
        grey: Pixels = picture
        return grey


def _warp(plane: Any, to_plane: Affine, width: int, height: int, sharp: bool) -> Any:
    a, b, c, d, e, f = to_plane
    halvings = 0 if sharp else int(math.log2(max(1.0, 1.2 * math.sqrt(abs(a * e - b * d)))))
    if halvings and min(plane.shape[:2]) >> halvings:
        # Bilinear sampling aliases past about twofold, so the region is averaged down first.
        step = 1 << halvings
        left, right = _extent(c, a * width, b * height, step, plane.shape[1])
        top, bottom = _extent(f, d * width, e * height, step, plane.shape[0])
        plane = plane[top:bottom, left:right]
        for _ in range(halvings):
            plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        to_plane = Affine(a, b, c - left, d, e, f - top).then(Affine.scaling(1 / step, 1 / step))
    matrix = np.frombuffer(_MATRIX.pack(*to_plane)).reshape(2, 3)
    return cv2.warpAffine(plane, matrix, (width, height), None, _SAMPLING, cv2.BORDER_REPLICATE)


def _extent(origin: float, across: float, down: float, step: int, length: int) -> tuple[int, int]:
    """The pixels that a warp reads along one axis, in whole steps so that the averaging grid holds still."""
    steps = length // step
    low = min(max(int(origin + min(across, 0) + min(down, 0)) // step - 1, 0), steps - 1)
    high = min(max(int(origin + max(across, 0) + max(down, 0)) // step + 2, low + 1), steps)
    return low * step, high * step
