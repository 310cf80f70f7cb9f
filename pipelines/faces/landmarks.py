"""dlib's 68-point model (Kazemi and Sullivan's regression trees), run over many faces at once."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numba
import numpy as np
from numpy.typing import NDArray

from pipelines.faces.cache import converted
from pipelines.faces.face import Face
from pipelines.faces.prefetch import CACHE_LINE, prefetch
from pipelines.media.frame import Affine, Frame
from schemas.geometry import Floats

CANVAS = 160
"""Each face is sampled into a grey picture of this side."""
BOX = 112
"""The side of the model's box in the middle of that picture."""
LEAF_WIDTH = 144
"""A leaf's 136 values, padded to whole vector registers."""
_AHEAD = 24
"""Leaves are asked for this many trees before they are added, since most have left the cache."""


class Forest(NamedTuple):
    mean: Floats
    """(68, 2), in a box from 0 to 1."""
    anchors: NDArray[np.uint32]
    """(levels, pixels): the landmark that each sampled pixel moves with."""
    offsets: Floats
    """(levels, pixels, 2), from that landmark."""
    tests: NDArray[np.uint16]
    """(levels, trees, nodes, 3): two pixels, and 256 plus the threshold on their difference."""
    leaves: NDArray[np.int8]
    """(levels, trees, nodes + 1, LEAF_WIDTH)."""
    scales: Floats
    """(levels, trees, nodes + 1)."""


class Landmarker(Protocol):
    """A canvas is a square of CANVAS pixels, with the model's box of BOX pixels in its middle."""

    @property
    def mean(self) -> Floats:
        """(68, 2): the model's average face, in a box from 0 to 1."""

    def canvas(self, face: Face) -> Affine:
        """From the canvas to the frame."""

    def locate(self, frames: Sequence[Frame], canvases: Sequence[Affine]) -> Floats:
        """(T, 68, 2) points in the frames, given where each frame's canvas lies in it."""


class ForestLandmarker:
    def __init__(self, folder: Path) -> None:
        arrays = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in Forest._fields)
        self.forest = Forest(*map(np.asarray, arrays))
        self.mean = self.forest.mean

    def canvas(self, face: Face) -> Affine:
        return canvas_around(face, face.roll)

    def locate(self, frames: Sequence[Frame], canvases: Sequence[Affine]) -> Floats:
        # The model was trained on single pixels of full-sized pictures, so it needs no averaging.
        places = zip(frames, canvases, strict=True)
        pictures = [frame.grey(canvas, CANVAS, CANVAS, sharp=True) for frame, canvas in places]
        points = _regress(np.array(pictures), *self.forest)
        return moved(points, np.array(canvases, np.float32).reshape(-1, 2, 3))


def canvas_around(face: Face, roll: float = 0.0) -> Affine:
    """The model was trained in the square boxes of a HOG detector, which sit lower than MTCNN's tall ones."""
    drop = 0.065 * face.side
    x, y = face.x - drop * math.sin(roll), face.y + drop * math.cos(roll)
    return Affine.square(x, y, 0.965 * face.side * CANVAS / BOX, CANVAS, roll)


@functools.cache
def landmarker(predictor: str | None = None) -> ForestLandmarker:
    return ForestLandmarker(converted(predictor))


def load_kernel() -> None:
    """Load the compiled code ahead of its first use, with no model."""
    layout: list[tuple[Any, int]] = [("f4", 2), ("u4", 2), ("f4", 3), ("u2", 4), ("i1", 4), ("f4", 3)]
    model = [numba.types.Array(numba.from_dtype(np.dtype(kind)), rank, "C", True) for kind, rank in layout]
    _regress.compile((numba.uint8[:, :, ::1], *model))


def moved(points: Floats, transforms: Floats) -> Floats:
    """(T, N, 2) points under (T, 2, 3) transforms."""
    result: Floats = points @ transforms[:, :, :2].swapaxes(1, 2) + transforms[:, None, :, 2]
    return result


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _regress(
    pictures: Any, mean: Any, anchors: Any, offsets: Any, tests: Any, leaves: Any, scales: Any
) -> Any:
    levels, trees, nodes, _ = tests.shape
    depth = round(np.log2(nodes + 1))
    corner = np.float32((CANVAS - BOX - 1) / 2)
    shapes = np.zeros((len(pictures), LEAF_WIDTH), np.float32)
    for shape in shapes:
        for value in range(136):
            shape[value] = mean[value // 2, value % 2]
    middle_x, middle_y = mean[:, 0].mean(), mean[:, 1].mean()
    samples = np.empty(anchors.shape[1], np.int32)
    reached, weights = np.zeros(trees + 3 + _AHEAD, np.uint32), np.zeros(trees + 3, np.float32)
    first_leaf = np.int64(leaves.ctypes.data)
    every_leaf, every_scale = leaves.reshape(-1, LEAF_WIDTH), scales.reshape(-1)
    # Level by level over all faces, so that a level's megabyte of leaves stays in the cache.
    for level in range(levels):
        for face in range(len(pictures)):
            shape, picture = shapes[face], pictures[face]
            cos = sin = spread = np.float32(0)
            for point in range(68):
                x, y = mean[point, 0] - middle_x, mean[point, 1] - middle_y
                cos += x * shape[2 * point] + y * shape[2 * point + 1]
                sin += x * shape[2 * point + 1] - y * shape[2 * point]
                spread += x * x + y * y
            cos, sin = cos / spread, sin / spread
            for pixel in range(len(samples)):
                x, y, anchor = offsets[level, pixel, 0], offsets[level, pixel, 1], 2 * anchors[level, pixel]
                column = int((cos * x - sin * y + shape[anchor]) * np.float32(BOX) + corner + np.float32(0.5))
                row = int(
                    (sin * x + cos * y + shape[anchor + 1]) * np.float32(BOX) + corner + np.float32(0.5)
                )
                samples[pixel] = picture[min(max(row, 0), CANVAS - 1), min(max(column, 0), CANVAS - 1)]
            # One step in every tree at a time: the trees are independent, so their loads overlap.
            reached[:] = 0
            for _ in range(depth):
                for tree in range(trees):
                    node = reached[tree]
                    first, second = tests[level, tree, node, 0], tests[level, tree, node, 1]
                    left = samples[first] - samples[second] + 256 > tests[level, tree, node, 2]
                    reached[tree] = 2 * node + 2 - left
            for tree in range(trees):
                reached[tree] += (level * trees + tree) * (nodes + 1) - nodes
                weights[tree] = every_scale[reached[tree]]
            # Four leaves a pass, for the same reason. Trees past the last have no weight.
            for tree in range(0, trees, 4):
                for coming in range(4):
                    for line in range(0, LEAF_WIDTH, CACHE_LINE):
                        prefetch(first_leaf + LEAF_WIDTH * reached[tree + _AHEAD + coming] + line)
                a, b, c, d = reached[tree], reached[tree + 1], reached[tree + 2], reached[tree + 3]
                p, q, r, s = weights[tree], weights[tree + 1], weights[tree + 2], weights[tree + 3]
                for value in range(LEAF_WIDTH):
                    shape[value] += (p * every_leaf[a, value] + q * every_leaf[b, value]) + (
                        r * every_leaf[c, value] + s * every_leaf[d, value]
                    )
    points = np.empty((len(pictures), 68, 2), np.float32)
    for face in range(len(pictures)):
        for value in range(136):
            points[face, value // 2, value % 2] = shapes[face, value] * BOX + corner
    return points
